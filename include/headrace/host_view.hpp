#pragma once

#include <cstddef>
#include <ranges>

#include "headrace/dtype.hpp"
#include "headrace/layout.hpp"

namespace headrace {

/// An array in ordinary host memory, which the caller keeps alive during a call.
struct HostView {
  std::byte* data;  ///< The first element.
  DType dtype;
  Layout layout;
  bool read_only = false;
  /// If not 0, the data is in the other byte order, in units of this many bytes: 2, 4, 8 or 16.
  std::uint32_t swapped_unit = 0;
};

/// A one-dimensional view of a vector, a span or the like.
template <std::ranges::contiguous_range Range>
HostView host_view(Range&& range) {
  auto* data = std::ranges::data(range);
  using Element = std::remove_pointer_t<decltype(data)>;
  using Plain = std::remove_const_t<Element>;
  return {reinterpret_cast<std::byte*>(const_cast<Plain*>(data)), DType::of<Plain>(),
          Layout({std::ranges::ssize(range)}, sizeof(Plain)), std::is_const_v<Element>};
}

}  // namespace headrace
