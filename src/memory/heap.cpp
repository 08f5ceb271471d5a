#include "memory/heap.hpp"

#include <algorithm>

namespace headrace::detail {

Node* Heap::add(SizeClass size_class, const Span& span, Tick tick) {
  latest_ = std::max(latest_, tick);
  return arena(size_class).add(span, tick);
}

void Heap::add_behind(SizeClass size_class, const Span& span, const Stamp& stamp) {
  Node* node = add(size_class, span, 0);
  if (stamp.stream->known_done(stamp.tick)) return;
  arena(size_class).carve(node, node->size);
  add_pending(node, stamp);
}

void Heap::cut(Node* node, const Span& part) {
  if (node->state == Node::State::pending) {
    std::deque<Node*>& nodes = pending_on(node->stamp.stream).nodes;
    nodes.erase(std::ranges::find(nodes, node));
    pending_bytes_ -= node->size;
  }
  arena(node->size_class).cut(node, part);
}

Heap::Pending& Heap::pending_on(StreamState* other) {
  for (Pending& each : pending_) {
    if (each.latest.stream == other) return each;
  }
  return pending_.emplace_back(Pending{{other, 0}, {}});
}

void Heap::add_pending(Node* node, const Stamp& stamp) {
  node->state = Node::State::pending;
  node->stamp = stamp;
  Pending& pending = pending_on(stamp.stream);
  pending.latest.tick = std::max(pending.latest.tick, stamp.tick);
  pending.nodes.push_back(node);
  pending_bytes_ += node->size;
}

bool Heap::may_use(const Stamp& stamp) const {
  return stream_ordered_ ? stream.follows(stamp) : stamp.stream->known_done(stamp.tick);
}

void Heap::settle() {
  merge_last();
  for (Pending& each : pending_) {
    for (; !each.nodes.empty() && may_use(each.nodes.front()->stamp); each.nodes.pop_front()) {
      Node* node = each.nodes.front();
      pending_bytes_ -= node->size;
      put(node, node->idle() ? 0 : stream.submitted());
    }
  }
}

void Heap::add_oldest_pending(std::vector<Stamp>& stamps) const {
  for (const Pending& each : pending_) {
    if (!each.nodes.empty()) stamps.push_back(each.nodes.front()->stamp);
  }
}

void Heap::add_unfinished(std::vector<Stamp>& stamps) const {
  if (!stream.known_done(latest_)) stamps.push_back({&stream, latest_});
  for (const Pending& each : pending_) {
    if (!each.nodes.empty()) stamps.push_back(each.latest);
  }
}

}  // namespace headrace::detail
