#pragma once

#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "memory/free_lists.hpp"

namespace headrace::detail {

/// A free node at one end of a run, which new memory beside it would enlarge.
struct FreeEdge {
  Position position;
  std::uint64_t size;
  bool at_end;
};

/// The memory that one stream holds for one size class: runs of adjacent nodes, each between two
/// edge nodes. No two free nodes are neighbours, and no two runs touch.
class Arena {
 public:
  Arena(Heap& heap, StreamState& stream, SizeClass size_class);

  const FreeLists& free_nodes() const { return lists_; }
  std::vector<FreeEdge> free_edges() const;
  /// The bytes of all its nodes, in any state.
  std::uint64_t held() const { return held_; }

  /// Makes the first `size` bytes of a free node live.
  void carve(Node* node, std::uint64_t size) {
    lists_.remove(node);
    if (node->size > size) lists_.insert(split(node, size));
    node->state = Node::State::live;
  }

  /// Frees a live or pending node behind a tick of the arena's stream. Returns what it merged into.
  Node* put(Node* node, Tick tick) {
    node->stamp = {blank_.stamp.stream, tick};
    if (node->after->state == Node::State::free) {
      lists_.remove(node->after);
      absorb_next(node);
    }
    if (node->before->state == Node::State::free) {
      node = node->before;
      lists_.remove(node);
      absorb_next(node);
    }
    node->state = Node::State::free;
    lists_.insert(node);
    return node;
  }

  /// As put, for memory that no arena holds.
  Node* add(const Span& span, Tick tick);
  /// Gives up a part of a free node, or the whole of a pending one.
  void cut(Node* node, const Span& part);

 private:
  using Edges = std::map<Position, Node*>;
  // On cache lines of its own, since other threads write their arenas' nodes.
  struct alignas(128) Chunk {
    std::array<Node, 32> nodes;
  };

  Node* make_node() {
    if (spare_ == nullptr) [[unlikely]] {
      add_chunk();
    }
    return std::exchange(spare_, spare_->next);
  }
  void recycle(Node* node) { node->next = std::exchange(spare_, node); }
  static void link(Node* first, Node* second) {
    first->after = second;
    second->before = first;
  }

  /// Returns the new node for all but the first `size` bytes. Neither is in a list.
  Node* split(Node* node, std::uint64_t size) {
    Node* rest = make_node();
    static_cast<Span&>(*rest) = {node->region, node->offset + size, node->size - size};
    rest->stamp = node->stamp;
    rest->state = node->state;
    node->size = size;
    link(rest, node->after);
    link(node, rest);
    return rest;
  }

  void absorb_next(Node* node) {
    Node* next = node->after;
    node->size += next->size;
    node->stamp.tick = std::max(node->stamp.tick, next->stamp.tick);
    link(node, next->after);
    recycle(next);
  }

  void add_chunk();
  Node* make_edge(Edges& edges, Position position);
  /// Removes the edge at that position and returns a copy of it, if there is one.
  std::optional<Node> take_edge(Edges& edges, Position position);

  Node* spare_ = nullptr;
  std::uint64_t held_ = 0;
  Node blank_;
  FreeLists lists_;
  Edges starts_;
  Edges ends_;
  std::vector<std::unique_ptr<Chunk>> chunks_;
};

}  // namespace headrace::detail
