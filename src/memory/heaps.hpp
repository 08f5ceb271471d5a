#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "memory/heap.hpp"

namespace headrace::detail {

/// A pool's heaps, by their streams. A heap is made at first need and lasts as long as the pool.
class Heaps {
 public:
  explicit Heaps(bool stream_ordered);

  /// Takes no lock and writes nothing. Null if the stream has no heap.
  Heap* find(const StreamState& stream) const {
    const Table& table = *table_.load(std::memory_order_acquire);
    if (stream.index >= table.size()) return nullptr;
    Heap* heap = table[stream.index].load(std::memory_order_acquire);
    return heap != nullptr && &heap->stream == &stream ? heap : nullptr;
  }
  Heap& of(StreamState& stream);

  /// Visits each heap under its lock.
  template <class Visit>
  void for_each(Visit visit) const {
    const std::lock_guard lock(mutex_);
    for (const auto& heap : all_) {
      const std::lock_guard heap_lock(heap->lock);
      visit(*heap);
    }
  }

  /// Stamps that together cover all unfinished work on memory that is not live.
  std::vector<Stamp> unfinished() const;

 private:
  friend class Survey;
  using Table = std::vector<std::atomic<Heap*>>;

  std::atomic<const Table*> table_;
  const bool stream_ordered_;
  // Taken before any heap's lock. Only its holder may hold several of those.
  alignas(128) mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Heap>> all_;
  std::vector<std::unique_ptr<Table>> tables_;  // A reader may still be in an outgrown one.
};

}  // namespace headrace::detail
