// The errors that all resources share.
#pragma once

#include <optional>
#include <string>

#include "device/device_state.hpp"
#include "headrace/memory_resource.hpp"

namespace headrace::detail {

/// The most memory of that kind that the device could ever give.
std::uint64_t capacity(const DeviceState& device, MemoryKind kind);

/// Throws an UnsupportedError unless the device has that kind of memory.
void require_kind(const DeviceState& device, MemoryKind kind);

/// Throws unless a resource of this device could be asked for these bytes, on this stream, now.
void require_request(const DeviceState& device, std::uint64_t bytes, const Stream& stream);

/// The upstream itself; a ValueError if it is null.
MemoryResource& require_upstream(const std::shared_ptr<MemoryResource>& upstream);

enum class Obstacle : bool { memory, cap };

/// Throws the OutOfMemoryError for a request. `reason` is what a lower layer said, if anything.
[[noreturn]] void refuse_memory(DeviceState& device, MemoryKind kind, std::uint64_t bytes,
                                const MemoryStats& stats, std::optional<std::uint64_t> cap,
                                const std::string& reason, Obstacle obstacle = Obstacle::memory);

}  // namespace headrace::detail
