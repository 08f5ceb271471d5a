// The members of Buffer and Array that move no data.
#include "array/access.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"

namespace headrace {

using detail::concat;

namespace {

Buffer reached(const Buffer& buffer, std::int64_t offset, const DType& dtype,
               const Layout& layout) {
  if (layout.item_size() != dtype.size()) {
    throw ValueError(
        concat("A layout of ", layout.item_size(), "-byte items cannot hold ", dtype.name(), "."));
  }
  const Extent& extent = layout.extent();
  if (extent.count == 0) return buffer.slice(std::min<std::size_t>(offset, buffer.nbytes()), 0);
  return buffer.slice(static_cast<std::size_t>(offset) + extent.low, extent.high - extent.low);
}

}  // namespace

Device Buffer::device() const { return Device(allocation_->device); }

MemoryKind Buffer::memory() const { return allocation_->kind; }

std::uint64_t Buffer::ptr() const {
  return allocation_->publish(static_cast<std::int64_t>(offset_));
}

Buffer Buffer::slice(std::size_t offset, std::size_t nbytes) const {
  if (offset > nbytes_ || nbytes > nbytes_ - offset) {
    throw IndexError(concat(nbytes, " bytes at offset ", static_cast<std::int64_t>(offset),
                            " do not lie inside a buffer of ", nbytes_, " bytes."));
  }
  return {allocation_, offset_ + offset, nbytes, read_only_};
}

Array::Array(const Buffer& buffer, std::int64_t offset, const DType& dtype, Layout layout)
    : buffer_(reached(buffer, offset, dtype, layout)), dtype_(dtype), layout_(std::move(layout)) {}

Array::Array(const Buffer& buffer)
    : Array(buffer, 0, DType::of<std::uint8_t>(),
            Layout({static_cast<std::int64_t>(buffer.nbytes())}, 1)) {}

std::uint64_t Array::ptr() const {
  return buffer_.allocation().publish(detail::first_offset(*this));
}

Array Array::index(std::span<const Index> indices) const {
  std::int64_t offset = -layout_.extent().low;
  Layout layout = layout_.indexed(indices, offset);
  return {buffer_, offset, dtype_, std::move(layout)};
}

Array Array::transposed() const {
  return {buffer_, -layout_.extent().low, dtype_, layout_.transposed()};
}

Array Array::reshape(Dims shape) const {
  return {buffer_, -layout_.extent().low, dtype_, layout_.reshaped(std::move(shape))};
}

Array Array::view(const DType& dtype) const {
  return {buffer_, -layout_.extent().low, dtype, layout_.with_item_size(dtype.size())};
}

}  // namespace headrace
