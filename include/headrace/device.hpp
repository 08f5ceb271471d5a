#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headrace {

class MemoryResource;
class Stream;
class StreamPool;
namespace detail {
class DeviceState;
}

enum class MemoryKind : std::uint8_t { device, pinned, managed };

/// "device", "pinned" or "managed".
std::string_view name_of(MemoryKind kind);
MemoryKind parse_memory_kind(std::string_view name);

struct DeviceDescription {
  std::optional<std::string> name;
  std::optional<std::string> vendor;
  std::optional<std::string> pci_bus_id;
  std::optional<int> numa_node;
  std::optional<double> memory_bandwidth;  ///< Peak, in bytes a second.
  std::optional<double> gflops;            ///< Peak, in single precision.
};

struct DeviceAttributes {
  std::string architecture;
  std::uint32_t multiprocessors;
  std::uint32_t warp_size;
  std::uint32_t max_threads_per_block;
  std::array<std::uint32_t, 3> max_block;
  std::array<std::uint32_t, 3> max_grid;
  std::uint32_t max_shared_memory_per_block;
};

struct MemoryInfo {
  std::uint64_t free;
  std::uint64_t total;
};

struct MemoryStats {
  std::uint64_t live_bytes = 0;      ///< As requested, without padding.
  std::uint64_t peak_bytes = 0;      ///< Of live_bytes; with several streams, an upper bound.
  std::uint64_t reserved_bytes = 0;  ///< Held from the driver or the upstream resource.
  std::uint64_t live_count = 0;
  std::uint64_t largest_free_block = 0;
};

/// A handle to a device. Devices last as long as the process.
class Device {
 public:
  /// "cuda:0", or "host" for ordinal 0. An unknown name is a ValueError that lists the devices.
  explicit Device(std::string_view name);
  explicit Device(detail::DeviceState& state) : state_(&state) {}

  const std::string& name() const;
  const std::string& backend() const;
  int ordinal() const;
  std::vector<std::string> capabilities() const;
  DeviceDescription description() const;
  DeviceAttributes attributes() const;
  /// Whether the CPU can reach this kind of the device's memory at its addresses.
  bool host_can_access(MemoryKind kind) const;

  MemoryInfo memory_info() const;
  /// Waits for all streams, those of other libraries too.
  void synchronize() const;
  Stream default_stream() const;
  /// The one pool that all libraries in the process share.
  std::shared_ptr<StreamPool> stream_pool() const;

  /// Where new buffers of this kind come from.
  std::shared_ptr<MemoryResource> memory_resource(MemoryKind kind = MemoryKind::device) const;
  /// For buffers that ask for device memory; it may serve another kind. Older buffers stay valid.
  void set_memory_resource(std::shared_ptr<MemoryResource> resource) const;
  /// The figures of the current resource.
  MemoryStats memory_stats(MemoryKind kind = MemoryKind::device) const;
  /// Gives idle memory of every kind back to the driver.
  void trim() const;

  bool operator==(const Device&) const = default;
  detail::DeviceState& state() const { return *state_; }

 private:
  detail::DeviceState* state_;
};

/// Every usable device, the default back end's first.
std::vector<Device> devices();

}  // namespace headrace
