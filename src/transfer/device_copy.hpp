// Copies and fills in memory that a stream's device reaches. They are queued, and do not wait.
#pragma once

#include <span>

#include "headrace/array.hpp"
#include "stream/stream_state.hpp"

namespace headrace::detail {

/// The arrays have one shape and item size, are not empty, and do not overlap.
void copy_on_device(const Array& to, const Array& from, StreamState& stream);

/// Repeats `element` through the buffer, which holds a whole number of them.
void fill_on_device(const Buffer& to, std::span<const std::byte> element, StreamState& stream);

}  // namespace headrace::detail
