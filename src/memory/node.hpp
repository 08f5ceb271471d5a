#pragma once

#include "memory/span.hpp"
#include "stream/stream_state.hpp"

namespace headrace::detail {

class Heap;

/// The record of one piece of a pool's memory; Block::cookie points to it. Its heap's lock guards
/// it, except that `heap` never changes.
struct Node : Span {
  enum class State : std::uint8_t {
    live,
    free,     ///< Its heap's stream may use it now.
    pending,  ///< Freed, but even its heap's stream must first follow the stamp.
    edge      ///< Of no size: marks where a run of adjacent nodes begins or ends.
  };

  Node* before = nullptr;  ///< Neighbours in memory, always of the same arena.
  Node* after = nullptr;
  Node* previous = nullptr;  ///< Neighbours in a free list.
  Node* next = nullptr;
  Stamp stamp;  ///< Unless it is live: the last work that may use it.
  Heap* heap = nullptr;
  SizeClass size_class = SizeClass::small;
  State state = State::edge;

  bool idle() const { return stamp.stream->known_done(stamp.tick); }
};

}  // namespace headrace::detail
