#pragma once

#include "headrace/memory_resource.hpp"

namespace headrace::detail {

/// A number that no other live block of the resource has: the address, if the device has any.
inline std::uint64_t identity_of(const Block& block) {
  if (block.address != 0) return block.address;
  return reinterpret_cast<std::uintptr_t>(block.cookie != nullptr ? block.cookie : block.memory);
}

}  // namespace headrace::detail
