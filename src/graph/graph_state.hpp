#pragma once

#include <memory>
#include <set>
#include <vector>

#include "base/long_mutex.hpp"
#include "graph/native_graph.hpp"
#include "order/ordering.hpp"

namespace headrace::detail {

/// A captured graph: its commands, the memory that they use, and all that they need alive.
class GraphState final : public CaptureSink, public std::enable_shared_from_this<GraphState> {
 public:
  explicit GraphState(DeviceState& home) : device(home) {}

  bool take(const Command& command) override;
  void use(const Access& access) override;
  void keep(std::shared_ptr<void> needed) override;

  /// Each ends the capture. An abandoned graph lets go of everything, and cannot be launched.
  void finish();
  void abandon();

  void launch(StreamState& stream);
  std::size_t size();
  bool native() const { return phase_ == Phase::ready && native_ != nullptr; }

  /// Bytes of one block that the commands use.
  struct Use {
    std::shared_ptr<const Allocation> allocation;
    std::uint64_t begin;
    std::uint64_t end;
  };
  /// In order of block and then of address. No two overlap.
  std::vector<Use> uses();

  DeviceState& device;

 private:
  enum class Phase : std::uint8_t { capturing, ready, abandoned };

  void require_capturing() const;

  // Once the graph is ready, only the native graph needs the mutex.
  LongMutex mutex_;
  std::atomic<Phase> phase_{Phase::capturing};
  CommandList commands_;
  std::vector<Access> accesses_;
  std::set<std::shared_ptr<void>, std::owner_less<>> needed_;
  std::unique_ptr<NativeGraph> native_;
};

}  // namespace headrace::detail
