#pragma once

#include "headrace/memory_resource.hpp"
#include "headrace/plugin.h"

namespace headrace::detail {

inline hr_location location_of(const Block& block) {
  return {sizeof(hr_location), block.memory, block.offset, block.address};
}

inline Block block_at(const hr_location& start, std::size_t bytes) {
  return {start.memory, start.offset, start.address, bytes};
}

}  // namespace headrace::detail
