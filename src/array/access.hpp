// Buffers and arrays in the terms of the layers below.
#pragma once

#include "headrace/array.hpp"
#include "order/ordering.hpp"

namespace headrace::detail {

/// Of the first element, from the start of the allocation.
inline std::int64_t first_offset(const Array& array) {
  return static_cast<std::int64_t>(array.buffer().offset()) - array.layout().extent().low;
}

inline hr_location location_of(const Array& array) {
  return array.buffer().allocation().at(first_offset(array));
}

inline hr_location location_of(const Buffer& buffer) {
  return buffer.allocation().at(static_cast<std::int64_t>(buffer.offset()));
}

inline Access access_to(const Buffer& buffer, Mode mode) {
  return {&buffer.allocation(), {buffer.offset(), buffer.offset() + buffer.nbytes()}, mode};
}

}  // namespace headrace::detail
