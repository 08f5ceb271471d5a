#include "share/offer.hpp"

#include <algorithm>
#include <numeric>

#include "array/access.hpp"
#include "order/export.hpp"
#include "share/contents.hpp"
#include "share/manifest.hpp"

namespace headrace::detail {
namespace {

// Takes buffers in the order of their addresses.
class ManifestBuilder {
 public:
  explicit ManifestBuilder(DeviceState& device) : device_(device) {}

  Manifest::Piece add(const Buffer& buffer) {
    const DriverMemory first = memory_behind(buffer);
    if (manifest.sources.empty() || manifest.sources.back().address != first.region.start.address) {
      add_source(first);
    }
    const std::uint64_t source = manifest.sources.size() - 1;
    const std::uint64_t address = location_of(buffer).address;
    const std::uint64_t offset = address - first.region.start.address;
    if (first.extent) add_extents(address, address + buffer.nbytes());

    // Less than a page between two buffers has no room for an extent that neither needs.
    std::vector<Manifest::Run>& runs = manifest.runs;
    if (runs.empty() || runs.back().source != source ||
        offset >= runs.back().bytes.end() + device_.info.page_size) {
      runs.push_back({source, {offset, 0}});
    }
    Manifest::Stretch& run = runs.back().bytes;
    run.size = std::max(run.size, offset + buffer.nbytes() - run.offset);
    return {runs.size() - 1, {offset - run.offset, buffer.nbytes()}, buffer.read_only()};
  }

  Manifest manifest;
  std::vector<std::vector<OfferedExtent>> extents;

 private:
  void add_source(const DriverMemory& memory) {
    Manifest::Source source{memory.region.start.address, memory.region.size};
    if (!memory.extent) source.handle = export_allocation(device_, memory);
    manifest.sources.push_back(std::move(source));
    extents.emplace_back();
  }

  void add_extents(std::uint64_t begin, std::uint64_t end) {
    Manifest::Source& source = manifest.sources.back();
    if (!source.extents.empty())
      begin = std::max(begin, source.address + source.extents.back().end());
    while (begin < end) {
      const std::optional<DriverMemory> extent = Exportable::of(device_).around(begin);
      if (!extent) throw ShareError("Cannot share a view of memory that has been freed.");
      extents.back().emplace_back(device_, *extent);
      source.extents.push_back({extent->start.address - source.address, extent->size});
      begin = extent->end();
    }
  }

  DeviceState& device_;
};

}  // namespace

Offer::Offer(Shareable shared)
    : object(std::move(shared)),
      device(std::visit([](const auto& each) { return each.device(); }, object).state()) {
  require_sharing(device);
  arrow::Parts parts = contents_of(object);
  const std::vector<Buffer>& buffers = parts.buffers;
  std::vector<std::size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::sort(order, {}, [&](std::size_t i) { return location_of(buffers[i]).address; });

  ManifestBuilder builder(device);
  builder.manifest.description = std::move(parts.description);
  builder.manifest.pieces.resize(buffers.size());
  for (const std::size_t i : order) {
    if (buffers[i].nbytes() == 0) continue;
    builder.manifest.pieces[i] = builder.add(buffers[i]);
    nbytes_ += buffers[i].nbytes();
    add_work_before(access_to(buffers[i], Mode::write), work_before_);
  }
  manifest_ = builder.manifest.encode();
  extents_ = std::move(builder.extents);
  // Asking submits a pending batch, and records an event before later work is queued.
  std::erase_if(work_before_, [](const Stamp& stamp) { return stamp.stream->done(stamp.tick); });
}

bool Offer::ready() const {
  return std::ranges::all_of(work_before_,
                             [](const Stamp& stamp) { return stamp.stream->done(stamp.tick); });
}

Descriptor Offer::descriptor(std::size_t source, std::size_t extent) const {
  return extents_.at(source).at(extent).descriptor();
}

}  // namespace headrace::detail
