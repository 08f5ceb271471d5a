#pragma once

#include <initializer_list>
#include <optional>
#include <span>

#include "headrace/buffer.hpp"
#include "headrace/dtype.hpp"
#include "headrace/foreign.hpp"
#include "headrace/host_view.hpp"
#include "headrace/layout.hpp"
#include "headrace/scalar.hpp"

namespace headrace {

/// Typed, strided elements in a buffer. Copies and views share the memory.
class Array {
 public:
  /// A view whose first element is `offset` bytes into `buffer`. It must lie inside.
  Array(const Buffer& buffer, std::int64_t offset, const DType& dtype, Layout layout);
  /// All of `buffer`, as uint8.
  explicit Array(const Buffer& buffer);

  const DType& dtype() const { return dtype_; }
  const Layout& layout() const { return layout_; }
  const Dims& shape() const { return layout_.shape(); }
  const Dims& strides() const { return layout_.strides(); }
  std::size_t ndim() const { return shape().size(); }
  std::int64_t size() const { return layout_.extent().count; }
  std::int64_t nbytes() const { return layout_.nbytes(); }
  bool contiguous() const { return layout_.extent().contiguous; }
  bool read_only() const { return buffer_.read_only(); }
  Device device() const { return buffer_.device(); }
  MemoryKind memory() const { return buffer_.memory(); }
  /// From the lowest to the highest byte that the array reaches.
  const Buffer& buffer() const { return buffer_; }
  /// The first element's address; see Buffer::ptr.
  std::uint64_t ptr() const;

  Array index(std::span<const Index> indices) const;
  Array index(std::initializer_list<Index> indices) const { return index(std::span(indices)); }
  Array transposed() const;
  Array reshape(Dims shape) const;
  Array view(const DType& dtype) const;

  void fill(const Scalar& value, const std::optional<Stream>& stream = {}) const;
  /// `element` holds the bytes of one element.
  void fill(std::span<const std::byte> element, const std::optional<Stream>& stream = {}) const;

  /// The dtypes must be equal, and the source's shape must broadcast to the target's. The two may
  /// overlap. Host memory may be changed or freed once these return.
  void copy_from(const Array& source, const std::optional<Stream>& stream = {}) const;
  void copy_from(const HostView& source, const std::optional<Stream>& stream = {}) const;
  void copy_to(const HostView& target, const std::optional<Stream>& stream = {}) const;

  /// A contiguous copy, in the same kind of memory.
  Array copy(const std::optional<Stream>& stream = {}) const;
  /// This array if it is on `device`, else a contiguous copy there. The stream may be of either.
  Array to(const Device& device, const std::optional<Stream>& stream = {}) const;

 private:
  Buffer buffer_;
  DType dtype_;
  Layout layout_;
};

Array empty(Dims shape, const DType& dtype, const Placement& where = {});
Array zeros(Dims shape, const DType& dtype, const Placement& where = {});
Array full(Dims shape, const Scalar& value, const DType& dtype, const Placement& where = {});
/// A contiguous copy of host data.
Array asarray(const HostView& source, const Placement& where = {});

/// Another library's memory on a device.
struct ForeignMemory {
  AddressHome home;
  std::uint64_t address;  ///< Of the first element.
  bool read_only = false;
  std::shared_ptr<ForeignOwner> owner = nullptr;
  /// The data is valid behind the work now queued on this stream.
  std::optional<Stream> ready_on = {};
};

/// A view of another library's memory. Two views of the same bytes are ordered, and an address
/// inside Headrace's own memory gives a view of that.
Array view_foreign(const ForeignMemory& memory, const DType& dtype, Layout layout);

/// Readies an array for a consumer that takes a bare address and never says when it has finished.
/// Returns the stream on which the data is valid, and against which later work is ordered.
Stream export_address(const Array& array);

}  // namespace headrace
