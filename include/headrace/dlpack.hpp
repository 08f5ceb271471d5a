// Exchange through DLPack 1.x. The structs have the layout that its specification gives, in a
// namespace of their own, so that this header can stand beside dlpack.h.
#pragma once

#include <cstdint>
#include <optional>

#include "headrace/array.hpp"

namespace headrace::dl {

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};
inline constexpr Version version{1, 2};

struct Place {
  std::int32_t type;
  std::int32_t id;
  bool operator==(const Place&) const = default;
};
inline constexpr Place cpu{1, 0};

struct DataType {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
};

struct Tensor {
  void* data;
  Place device;
  std::int32_t ndim;
  DataType dtype;
  std::int64_t* shape;
  std::int64_t* strides;  ///< In elements. Older producers leave it null for C order.
  std::uint64_t byte_offset;
};

/// The form from before version 1.0.
struct LegacyManagedTensor {
  Tensor tensor;
  void* context;
  void (*deleter)(LegacyManagedTensor* self);
};

inline constexpr std::uint64_t flag_read_only = 1;
inline constexpr std::uint64_t flag_copied = 2;

struct ManagedTensor {
  Version version;
  void* context;
  void (*deleter)(ManagedTensor* self);
  std::uint64_t flags;
  Tensor tensor;
};

/// Who takes an exported array.
struct Consumer {
  /// The stream on which it will use the array; by default, the device's default stream.
  std::optional<Stream> stream = {};
  /// It asks for no ordering, and names no stream.
  bool unordered = false;
  /// It wants memory that the CPU can reach to be labelled as the CPU's.
  bool on_cpu = false;
};

/// Readies the array for the consumer, and keeps it alive until the deleter is called, on any
/// thread. An array that DLPack cannot describe is an UnsupportedError.
ManagedTensor* export_array(const Array& array, const Consumer& consumer = {});
LegacyManagedTensor* export_legacy(const Array& array, const Consumer& consumer = {});

/// A view. It takes over the tensor, even if it throws. The data is valid behind `ready_on`.
Array import_array(ManagedTensor* managed, const std::optional<Stream>& ready_on = {});

Place place_of(const Device& device, MemoryKind memory);
/// An UnsupportedError if no device answers to the place.
AddressHome home_of(const Place& place);
/// What `__dlpack__` and `__cuda_array_interface__` call the stream; empty if its device has no
/// such handles.
std::optional<std::uint64_t> stream_handle(const Stream& stream);

// These check what a producer gave, and throw if it cannot be read.
void check_version(const Version& theirs);
DType dtype_of(const Tensor& tensor);
Extent extent_of(const Tensor& tensor);
Layout layout_of(const Tensor& tensor);
inline std::uint64_t address_of(const Tensor& tensor) {
  return reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset;
}

}  // namespace headrace::dl
