// Runs a range of a launch's blocks on the calling thread.
#pragma once

#include <cstdint>

#include "host/prelude/launch.h"

namespace headrace::host {

namespace abi = ::headrace_host_abi;

inline uint32_t threads_per_block(const abi::Launch& launch) {
  return launch.block[0] * launch.block[1] * launch.block[2];
}

// For a kernel that can reach a barrier, provide_stacks must have covered the block.
void run_blocks(const abi::Kernel& kernel, const abi::Launch& launch, uint64_t first,
                uint64_t last) noexcept;

}  // namespace headrace::host
