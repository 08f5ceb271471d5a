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
  /// Holds the parts of extents that no stream has needed yet, and never a live block. It exists
  /// once any other heap does.
  Heap& common() const { return *common_; }

  /// Runs `work` under the locks of a stream's heap and the common one.
  template <class Work>
  auto with_common(Heap& heap, Work work) const {
    const std::lock_guard lock(mutex_);
    const std::lock_guard first(common_->lock);
    const std::lock_guard second(heap.lock);
    return work();
  }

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
  Heap* common_ = nullptr;                      // In all_, but in no table.
  std::vector<std::unique_ptr<Table>> tables_;  // A reader may still be in an outgrown one.
};

}  // namespace headrace::detail
