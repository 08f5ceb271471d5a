#pragma once

#include <deque>
#include <vector>

#include "base/spin_lock.hpp"
#include "headrace/memory_resource.hpp"
#include "memory/arena.hpp"

namespace headrace::detail {

/// One stream's part of a pool. A block returns to the heap that it came from, on whichever stream
/// it is freed. Every member function needs `lock`.
class alignas(128) Heap {
 public:
  /// Unless `stream_ordered`, the CPU can touch the memory, so only idle memory is used again.
  Heap(StreamState& owner, bool stream_ordered)
      : stream(owner),
        stream_ordered_(stream_ordered),
        arenas_{Arena(*this, owner, SizeClass::small), Arena(*this, owner, SizeClass::large)} {}

  Arena& arena(SizeClass size_class) { return arenas_[static_cast<std::size_t>(size_class)]; }

  /// An unused node that is large enough, or null.
  Node* find(std::uint64_t bytes) {
    const std::uint64_t size = round_up(bytes, block_alignment);
    if (last_ != nullptr && last_->size == size && last_->size_class == class_of(bytes))
      return last_;
    merge_last();
    return arena(class_of(bytes)).free_nodes().find(size);
  }

  /// From the start of such a node.
  Block take(Node* node, std::uint64_t bytes) {
    if (node == last_) {
      last_ = nullptr;
    } else {
      arena(node->size_class).carve(node, round_up(bytes, block_alignment));
    }
    live_bytes += bytes;
    peak_bytes = std::max(peak_bytes, live_bytes);
    ++live_count;
    const hr_location at = node->region->start + static_cast<std::int64_t>(node->offset);
    return {at.memory, at.offset, at.address, bytes, node, node->idle()};
  }

  void give_back(Node* node, std::uint64_t bytes, const Stamp& stamp) {
    live_bytes -= bytes;
    --live_count;
    if (stamp.stream == &stream && stream_ordered_) [[likely]] {
      merge_last();
      node->stamp = stamp;
      latest_ = std::max(latest_, stamp.tick);
      last_ = node;
    } else if (stamp.stream->known_done(stamp.tick)) {
      put(node, 0);
    } else {
      add_pending(node, stamp);
    }
  }

  Node* add(SizeClass size_class, const Span& span, Tick tick);
  /// As add, for memory that is ready behind any stream's stamp.
  void add_behind(SizeClass size_class, const Span& span, const Stamp& stamp);
  /// Gives up a part of a free node, or the whole of a pending one.
  void cut(Node* node, const Span& part);

  /// Whether the heap's stream could use memory that has this stamp, without waiting.
  bool may_use(const Stamp& stamp) const;
  /// Frees the last block, and the pending nodes that the heap's stream may use.
  void settle();
  std::uint64_t pending_bytes() const { return pending_bytes_; }
  /// Adds the oldest pending stamp of each stream.
  void add_oldest_pending(std::vector<Stamp>& stamps) const;
  /// Adds stamps that together cover all unfinished work on memory that is not live.
  void add_unfinished(std::vector<Stamp>& stamps) const;

  /// Call settle first.
  template <class Visit>
  void for_each_unused(Visit visit) const {
    for (const Arena& each : arenas_) each.free_nodes().for_each(visit);
    for (const Pending& each : pending_) {
      for (Node* node : each.nodes) visit(node);
    }
  }

  SpinLock lock;
  StreamState& stream;
  std::uint64_t live_bytes = 0;
  std::uint64_t peak_bytes = 0;
  std::uint64_t live_count = 0;
  Tick overdue = 0;  ///< A tick of the stream that a brief wait did not see done.

 private:
  struct Pending {
    Stamp latest;
    std::deque<Node*> nodes;  // The oldest first.
  };

  void put(Node* node, Tick tick) {
    latest_ = std::max(latest_, tick);
    arena(node->size_class).put(node, tick);
  }
  void merge_last() {
    if (Node* node = std::exchange(last_, nullptr)) put(node, node->stamp.tick);
  }
  void add_pending(Node* node, const Stamp& stamp);
  Pending& pending_on(StreamState* other);

  const bool stream_ordered_;
  // The block freed last. Its arena still takes it for live, since a request for the same size
  // often follows, which would only split it off again.
  Node* last_ = nullptr;
  Tick latest_ = 0;  // No free node has a later tick.
  std::uint64_t pending_bytes_ = 0;
  std::vector<Pending> pending_;
  std::array<Arena, 2> arenas_;
};

}  // namespace headrace::detail
