#include "memory/arena.hpp"

namespace headrace::detail {

Arena::Arena(Heap& heap, StreamState& stream, SizeClass size_class) {
  blank_.stamp.stream = &stream;
  blank_.heap = &heap;
  blank_.size_class = size_class;
}

void Arena::add_chunk() {
  for (Node& node : chunks_.emplace_back(std::make_unique<Chunk>())->nodes) {
    node = blank_;
    recycle(&node);
  }
}

Node* Arena::make_edge(Edges& edges, Position position) {
  Node* edge = make_node();
  edge->state = Node::State::edge;
  return edges[position] = edge;
}

std::optional<Node> Arena::take_edge(Edges& edges, Position position) {
  const auto entry = edges.extract(position);
  if (entry.empty()) return std::nullopt;
  recycle(entry.mapped());
  return *entry.mapped();
}

Node* Arena::add(const Span& span, Tick tick) {
  Node* node = make_node();
  static_cast<Span&>(*node) = span;
  held_ += span.size;
  const std::optional<Node> end = take_edge(ends_, span.begin());
  link(end ? end->before : make_edge(starts_, span.begin()), node);
  const std::optional<Node> start = take_edge(starts_, span.end());
  link(node, start ? start->after : make_edge(ends_, span.end()));
  return put(node, tick);
}

void Arena::cut(Node* node, const Span& part) {
  if (node->state == Node::State::free) {
    lists_.remove(node);
    if (part.offset > node->offset) {
      Node* rest = split(node, part.offset - node->offset);
      lists_.insert(std::exchange(node, rest));
    }
    if (part.size < node->size) lists_.insert(split(node, part.size));
  }
  held_ -= node->size;
  if (!take_edge(starts_, part.begin())) link(node->before, make_edge(ends_, part.begin()));
  if (!take_edge(ends_, part.end())) link(make_edge(starts_, part.end()), node->after);
  recycle(node);
}

std::vector<FreeEdge> Arena::free_edges() const {
  std::vector<FreeEdge> found;
  lists_.for_each([&found](const Node* node) {
    if (node->after->state == Node::State::edge) found.push_back({node->end(), node->size, true});
    if (node->before->state == Node::State::edge) {
      found.push_back({node->begin(), node->size, false});
    }
  });
  return found;
}

}  // namespace headrace::detail
