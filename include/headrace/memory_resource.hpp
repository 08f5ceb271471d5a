#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "headrace/device.hpp"
#include "headrace/stream.hpp"

struct hr_memory;

namespace headrace {

/// A piece of a device's memory. Not every device has addresses, so it is also named by the back
/// end's allocation and an offset.
struct Block {
  hr_memory* memory = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t address = 0;
  std::size_t size = 0;    ///< As requested.
  void* cookie = nullptr;  ///< For the resource that carved the block; adaptors pass it on.
  bool idle = false;       ///< No queued work can touch it, so it is ready on every stream.
};

/// A stream-ordered allocator for one kind of memory on one device. Any thread may call it.
class MemoryResource {
 public:
  MemoryResource(const Device& device, MemoryKind kind) : device_(device), kind_(kind) {}
  MemoryResource(const MemoryResource&) = delete;
  MemoryResource& operator=(const MemoryResource&) = delete;
  virtual ~MemoryResource() = default;

  /// Returns a block, aligned to 256 bytes, for work queued on `stream` from now on. `bytes` is
  /// above 0.
  virtual Block allocate(std::size_t bytes, const Stream& stream) = 0;
  /// Takes back a block that only the work already queued on `stream` may still use. It must not
  /// wait for the device. Work that Headrace did not queue is not counted: for that, see
  /// mr::ForeignAllocator.
  virtual void deallocate(const Block& block, const Stream& stream) noexcept = 0;

  /// Empty if the resource keeps no figures.
  virtual std::optional<MemoryStats> stats() const { return std::nullopt; }
  /// Gives back whatever idle memory the resource holds.
  virtual void trim() {}

  const Device& device() const { return device_; }
  MemoryKind kind() const { return kind_; }

 private:
  Device device_;
  MemoryKind kind_;
};

}  // namespace headrace
