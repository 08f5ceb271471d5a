#pragma once

#include <optional>

#include "headrace/sizes.hpp"

namespace headrace::detail {

/// Equal for regions whose addresses can be compared. A device's own memory has a space to itself;
/// all other memory lies in the process's, which is the CPU's.
DeviceKey address_space(const MemoryRegion& region);

/// All of the live block of Headrace's that holds `bytes` bytes at `address`, if there is one.
std::optional<MemoryRegion> own_block(const DeviceKey& space, std::uint64_t address,
                                      std::uint64_t bytes);

}  // namespace headrace::detail
