#include "memory/heaps.hpp"

namespace headrace::detail {

Heaps::Heaps(bool stream_ordered) : stream_ordered_(stream_ordered) {
  table_ = tables_.emplace_back(std::make_unique<Table>(32)).get();
}

Heap& Heaps::of(StreamState& stream) {
  const std::lock_guard lock(mutex_);
  if (Heap* heap = find(stream)) return *heap;
  // Its free nodes are all idle, so it does not matter which stream they name.
  if (common_ == nullptr) common_ = all_.emplace_back(std::make_unique<Heap>(stream, false)).get();
  if (stream.index >= tables_.back()->size()) {
    Table& larger = *tables_.emplace_back(std::make_unique<Table>(2 * stream.index));
    for (const auto& heap : all_) {
      if (heap.get() != common_) larger[heap->stream.index] = heap.get();
    }
    table_ = &larger;
  }
  Heap& made = *all_.emplace_back(std::make_unique<Heap>(stream, stream_ordered_));
  (*tables_.back())[stream.index] = &made;
  return made;
}

std::vector<Stamp> Heaps::unfinished() const {
  std::vector<Stamp> stamps;
  for_each([&stamps](const Heap& heap) { heap.add_unfinished(stamps); });
  return stamps;
}

}  // namespace headrace::detail
