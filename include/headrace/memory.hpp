// Choosing and watching the resources that buffers come from.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "headrace/mr/counter.hpp"
#include "headrace/mr/pool.hpp"

namespace headrace {

/// Bytes, or text such as "2GiB" (binary), "2 gb" and "1.5G" (decimal) or "50%" of the device.
using Size = std::variant<std::uint64_t, std::string>;

/// `what` names the size in errors.
std::uint64_t bytes_of(const Size& size, const Device& device, std::string_view what = "The size");

struct MemoryConfig {
  std::optional<bool> pool_allocator = {};  ///< If left out: unless the memory is managed.
  bool managed_memory = false;
  std::optional<Size> initial_pool_size = {};
  std::optional<Size> maximum_pool_size = {};  ///< Without a pool, it limits the live bytes.
  /// If left out, all: the current device at once, and each other at its next use, as far as it
  /// has managed or virtual memory.
  std::optional<std::vector<Device>> devices = {};
  bool logging = false;
  /// Of the first device; each other's name goes before the extension, as in "log.host-0.csv".
  std::string log_file_name = {};
  std::optional<mr::Backing> backing = {};
  /// See set_stream_pool_size. If left out, the stream pools stay as they are.
  std::optional<std::int64_t> stream_pool_size = {};
};

/// Gives devices new resources. Older buffers stay valid, and a failure replaces nothing.
void reinitialize(const MemoryConfig& config = {});

/// As Device::set_memory_resource, for buffers that ask for the kind of memory that it serves.
void set_resource_for_kind(std::shared_ptr<MemoryResource> resource);

/// Whether it is its device's memory_resource(). Unlike that call, this never makes one.
bool is_current(const MemoryResource& resource);

/// Exact figures for the buffers that any thread makes on a device while it watches.
class Statistics {
 public:
  explicit Statistics(const Device& device, MemoryKind kind = MemoryKind::device);
  Statistics(const Statistics&) = delete;
  Statistics& operator=(const Statistics&) = delete;
  ~Statistics();

  /// The reserved bytes and the largest free block are those of the whole resource.
  MemoryStats stats() const;
  /// The figures stay as they are now.
  void stop();

 private:
  const Device device_;
  const MemoryKind kind_;
  const std::shared_ptr<mr::AllocationCounter> counter_;
  std::optional<MemoryStats> final_;
};

}  // namespace headrace
