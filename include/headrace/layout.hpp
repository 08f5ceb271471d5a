#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

namespace headrace {

using Dims = std::vector<std::int64_t>;
using DimsView = std::span<const std::int64_t>;

inline constexpr std::size_t max_dimensions = 64;

/// The bytes that an array reaches, counted from its first element.
struct Extent {
  std::int64_t count = 0;  ///< Of elements.
  std::int64_t low = 0;    ///< At most 0.
  std::int64_t high = 0;   ///< One past the last byte; `low` and `high` are 0 if it is empty.
  bool contiguous = true;  ///< In C order.
};

/// `strides` count in units of `stride_unit` bytes; null means C order. Throws for negative sizes,
/// too many dimensions and whatever overflows.
Extent measure(DimsView shape, const std::int64_t* strides, std::int64_t stride_unit,
               std::int64_t item_size);

/// As Python's slice.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};
using Index = std::variant<std::int64_t, Slice, NewAxis, Ellipsis>;

/// A shape and its strides in bytes. Views follow NumPy's rules, and never copy.
class Layout {
 public:
  /// In C order.
  Layout(Dims shape, std::int64_t item_size);
  Layout(Dims shape, Dims strides, std::int64_t item_size);

  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  std::int64_t item_size() const { return item_size_; }
  const Extent& extent() const { return extent_; }
  std::int64_t nbytes() const { return extent_.count * item_size_; }

  /// Adds to `offset` how far the first element moves.
  Layout indexed(std::span<const Index> indices, std::int64_t& offset) const;
  Layout transposed() const;
  /// One size may be -1. A ValueError if no strides can express the result.
  Layout reshaped(Dims shape) const;
  /// The same bytes as items of another size, which changes the last axis.
  Layout with_item_size(std::int64_t item_size) const;
  Layout broadcast_to(const Dims& shape) const;

 private:
  Dims shape_;
  Dims strides_;
  std::int64_t item_size_;
  Extent extent_;
};

}  // namespace headrace
