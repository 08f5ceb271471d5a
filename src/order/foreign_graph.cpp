#include "order/foreign_graph.hpp"

#include <vector>

#include "headrace/error.hpp"
#include "order/ordering.hpp"
#include "stream/afterwards.hpp"

namespace headrace::detail {
namespace {

class ForeignGraph final : public CaptureSink {
 public:
  explicit ForeignGraph(StreamState& stream) : stream_(stream) {}

  void use(const Access& access) override {
    Stamps earlier;
    add_conflicts(access, stream_, earlier);
    for (const Stamp& stamp : earlier) stream_.wait(stamp);
    if (access.allocation != nullptr) keep(access.allocation->shared_from_this());
  }

  void keep(std::shared_ptr<void> needed) override { needed_.push_back(std::move(needed)); }

  bool take(const Command& command) override {
    if (!needed_.empty()) tie();
    execute(command, stream_.device, stream_.handle());
    return true;
  }

 private:
  struct Tied {
    Afterwards& afterwards;
    std::vector<std::shared_ptr<void>> needed;
  };

  void tie() {
    DeviceState& device = stream_.device;
    if (device.api.native.stream_tie == nullptr) {
      throw UnsupportedError(
          device.name +
          " cannot join another library's graph. Queue the work outside the capture.");
    }
    // The driver's thread may call neither the driver nor Python, so a later call does the
    // dropping.
    const hr_callback release = [](void* context, hr_status) {
      auto* tied = static_cast<Tied*>(context);
      tied->afterwards.defer([tied] { delete tied; });
    };
    auto tied = std::make_unique<Tied>(Tied{Afterwards::of(device), std::exchange(needed_, {})});
    device.check(call(device.api.native.stream_tie, stream_.handle(), release, tied.get()),
                 "tie memory to another library's graph");
    [[maybe_unused]] const Tied* const owned_by_graph = tied.release();
  }

  StreamState& stream_;
  std::vector<std::shared_ptr<void>> needed_;
};

}  // namespace

std::shared_ptr<CaptureSink> foreign_graph(StreamState& stream) {
  return std::make_shared<ForeignGraph>(stream);
}

}  // namespace headrace::detail
