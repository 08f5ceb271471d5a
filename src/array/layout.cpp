#include "headrace/layout.hpp"

#include <algorithm>

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"

namespace headrace {
namespace {

using detail::concat;
using detail::tuple_text;

struct Selection {
  std::int64_t start;
  std::int64_t count;
};

Selection select(const Slice& slice, std::int64_t size) {
  if (slice.step == 0) throw ValueError("A slice's step cannot be 0.");
  const bool forward = slice.step > 0;
  const std::int64_t lowest = forward ? 0 : -1;
  const std::int64_t highest = lowest + size;
  const auto place = [&](std::optional<std::int64_t> bound, std::int64_t absent) {
    return bound ? std::clamp(*bound < 0 ? *bound + size : *bound, lowest, highest) : absent;
  };
  const std::int64_t start = place(slice.start, forward ? lowest : highest);
  const std::int64_t distance = place(slice.stop, forward ? highest : lowest) - start;
  if (forward ? distance <= 0 : distance >= 0) return {0, 0};
  return {start, (distance + (forward ? -1 : 1)) / slice.step + 1};
}

// Replaces a -1 by what is left of `count`; false if the sizes cannot make that count.
bool complete(Dims& shape, std::int64_t count) {
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const std::int64_t known = measure(shape, nullptr, 1, 1).count;
    if (known == 0) return false;
    *open = count / known;
  }
  return measure(shape, nullptr, 1, 1).count == count;
}

}  // namespace

Extent measure(DimsView shape, const std::int64_t* strides, std::int64_t stride_unit,
               std::int64_t item_size) {
  if (shape.size() > max_dimensions) {
    throw ValueError(
        concat("An array has at most ", max_dimensions, " dimensions, not ", shape.size(), "."));
  }
  Extent extent{.count = 1, .high = item_size};
  std::int64_t dense = item_size;  // The stride of this axis in C order.
  bool overflow = false;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const std::int64_t size = shape[axis];
    if (size < 0)
      throw ValueError(concat("The shape ", tuple_text(shape), " has a negative size."));
    if (size == 0) extent.count = 0;
    if (size <= 1) continue;
    std::int64_t stride = dense;
    std::int64_t reach = 0;
    if (strides != nullptr) overflow |= __builtin_mul_overflow(strides[axis], stride_unit, &stride);
    extent.contiguous &= stride == dense;
    overflow |= __builtin_mul_overflow(stride, size - 1, &reach);
    std::int64_t& side = reach < 0 ? extent.low : extent.high;
    overflow |= __builtin_add_overflow(side, reach, &side);
    overflow |= __builtin_mul_overflow(dense, size, &dense);
    overflow |= __builtin_mul_overflow(extent.count, size, &extent.count);
  }
  std::int64_t span = 0;
  if (overflow || __builtin_sub_overflow(extent.high, extent.low, &span)) {
    throw OverflowError(
        concat("An array of shape ", tuple_text(shape), " with items of ", item_size,
               " bytes would reach past 2**63 bytes. Check its shape and strides."));
  }
  return extent.count == 0 ? Extent{} : extent;
}

Layout::Layout(Dims shape, std::int64_t item_size)
    : shape_(std::move(shape)),
      strides_(shape_.size()),
      item_size_(item_size),
      extent_(measure(shape_, nullptr, 1, item_size)) {
  for (std::size_t axis = shape_.size(); axis-- > 0;) {
    strides_[axis] = item_size;
    item_size *= std::max<std::int64_t>(shape_[axis], 1);
  }
}

Layout::Layout(Dims shape, Dims strides, std::int64_t item_size)
    : shape_(std::move(shape)), strides_(std::move(strides)), item_size_(item_size) {
  if (shape_.size() != strides_.size()) {
    throw ValueError(concat("The strides ", tuple_text(strides_), " do not match the shape ",
                            tuple_text(shape_), "."));
  }
  extent_ = measure(shape_, strides_.data(), 1, item_size);
}

Layout Layout::indexed(std::span<const Index> indices, std::int64_t& offset) const {
  std::size_t consumed = 0;
  std::size_t ellipses = 0;
  for (const Index& index : indices) {
    if (std::holds_alternative<Ellipsis>(index)) {
      ++ellipses;
    } else if (!std::holds_alternative<NewAxis>(index)) {
      ++consumed;
    }
  }
  if (ellipses > 1) throw IndexError("An index can have only one ellipsis.");
  if (consumed > shape_.size()) {
    throw IndexError(
        concat("Too many indices: ", consumed, " for an array of shape ", tuple_text(shape_), "."));
  }

  Dims shape;
  Dims strides;
  std::size_t axis = 0;
  std::int64_t moved = 0;
  const auto keep = [&](std::size_t count) {
    for (; count > 0; --count, ++axis) {
      shape.push_back(shape_[axis]);
      strides.push_back(strides_[axis]);
    }
  };
  for (const Index& index : indices) {
    if (const auto* position = std::get_if<std::int64_t>(&index)) {
      const std::int64_t size = shape_[axis];
      if (*position < -size || *position >= size) {
        throw IndexError(concat("Index ", *position, " is out of range for axis ", axis,
                                ", whose size is ", size, "."));
      }
      moved += (*position < 0 ? *position + size : *position) * strides_[axis++];
    } else if (const auto* slice = std::get_if<Slice>(&index)) {
      const auto [start, count] = select(*slice, shape_[axis]);
      std::int64_t stride = strides_[axis];
      // Only an axis of at most one element can overflow, and its stride is never used.
      if (count == 0 || __builtin_mul_overflow(stride, slice->step, &stride))
        stride = strides_[axis];
      shape.push_back(count);
      strides.push_back(stride);
      moved += start * strides_[axis++];
    } else if (std::holds_alternative<NewAxis>(index)) {
      shape.push_back(1);
      strides.push_back(0);
    } else {
      keep(shape_.size() - consumed);
    }
  }
  keep(shape_.size() - axis);
  if (extent_.count > 0) offset += moved;
  return {std::move(shape), std::move(strides), item_size_};
}

Layout Layout::transposed() const {
  return {Dims(shape_.rbegin(), shape_.rend()), Dims(strides_.rbegin(), strides_.rend()),
          item_size_};
}

Layout Layout::reshaped(Dims shape) const {
  const Dims asked = shape;
  const auto refusal = [&](const char* reason) {
    return ValueError(concat("Cannot reshape an array of shape ", tuple_text(shape_), " to ",
                             tuple_text(asked), ": ", reason));
  };
  if (!complete(shape, extent_.count)) throw refusal("the numbers of elements differ.");
  if (extent_.contiguous) return {std::move(shape), item_size_};

  // From the innermost axis out, each new axis is cut from a run of evenly spaced elements.
  Dims strides(shape.size());
  std::size_t old_axis = shape_.size();
  std::int64_t run = 1;
  std::int64_t stride = item_size_;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    while (run % shape[axis] != 0) {
      const std::int64_t size = shape_[--old_axis];
      if (size == 1) continue;
      if (run == 1) stride = strides_[old_axis];
      if (strides_[old_axis] != run * stride) {
        throw refusal("its strides allow no such view. Call .copy() first.");
      }
      run *= size;
    }
    strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return {std::move(shape), std::move(strides), item_size_};
}

Layout Layout::with_item_size(std::int64_t item_size) const {
  if (item_size == item_size_) return *this;
  const auto refusal = [&](const char* reason) {
    return ValueError(concat("Cannot view items of ", item_size_, " bytes as items of ", item_size,
                             " in an array of shape ", tuple_text(shape_), ": ", reason));
  };
  if (shape_.empty()) throw refusal("it has no axis to resize. Reshape it to (1,) first.");
  if (shape_.back() > 1 && extent_.count > 0 && strides_.back() != item_size_) {
    throw refusal("its last axis is not contiguous. Call .copy() first.");
  }
  const std::int64_t row = shape_.back() * item_size_;
  if (row % item_size != 0) throw refusal("its last axis is not a whole number of them.");
  Layout result = *this;
  result.shape_.back() = row / item_size;
  result.strides_.back() = item_size;
  return {std::move(result.shape_), std::move(result.strides_), item_size};
}

Layout Layout::broadcast_to(const Dims& shape) const {
  Dims strides(shape.size(), 0);
  std::size_t axis = shape.size();
  for (std::size_t own = shape_.size(); own-- > 0;) {
    const bool matched = axis > 0 && shape_[own] == shape[axis - 1];
    if (!matched && shape_[own] != 1) {
      throw ValueError(concat("Cannot copy an array of shape ", tuple_text(shape_),
                              " into one of shape ", tuple_text(shape), "."));
    }
    if (axis > 0) strides[--axis] = matched ? strides_[own] : 0;
  }
  return {shape, std::move(strides), item_size_};
}

}  // namespace headrace
