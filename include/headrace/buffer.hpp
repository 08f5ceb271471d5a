#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "headrace/device.hpp"
#include "headrace/stream.hpp"

namespace headrace {

class Array;
struct HostView;
namespace detail {
class Allocation;
}

/// Where new memory goes. What is left out follows the current scope.
struct Placement {
  std::optional<Device> device = {};
  std::optional<Stream> stream = {};
  MemoryKind memory = MemoryKind::device;
};

/// Untyped bytes on a device. Copies and slices share the memory, which may be dropped at any
/// time: it is reused only behind all work that uses it.
class Buffer {
 public:
  explicit Buffer(std::size_t nbytes, const Placement& where = {});
  Buffer(std::shared_ptr<detail::Allocation> allocation, std::size_t offset, std::size_t nbytes,
         bool read_only)
      : allocation_(std::move(allocation)),
        offset_(offset),
        nbytes_(nbytes),
        read_only_(read_only) {}

  std::size_t nbytes() const { return nbytes_; }
  Device device() const;
  MemoryKind memory() const;
  bool read_only() const { return read_only_; }
  /// The device's address; 0 if the device has none. Work that reaches the memory through it is
  /// neither ordered nor keeps it alive.
  std::uint64_t ptr() const;

  /// An IndexError unless it lies inside this buffer.
  Buffer slice(std::size_t offset, std::size_t nbytes) const;

  /// The sizes must be equal. An array gives its elements' bytes as they are, in C order. Host
  /// memory may be changed or freed once these return.
  void copy_from(const Buffer& source, const std::optional<Stream>& stream = {}) const;
  void copy_from(const Array& source, const std::optional<Stream>& stream = {}) const;
  void copy_from(HostView source, const std::optional<Stream>& stream = {}) const;
  void copy_from(std::span<const std::byte> source, const std::optional<Stream>& stream = {}) const;
  void copy_to(std::span<std::byte> target, const std::optional<Stream>& stream = {}) const;

  detail::Allocation& allocation() const { return *allocation_; }
  std::size_t offset() const { return offset_; }

 private:
  std::shared_ptr<detail::Allocation> allocation_;
  std::size_t offset_ = 0;
  std::size_t nbytes_;
  bool read_only_ = false;
};

}  // namespace headrace
