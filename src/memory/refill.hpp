// What a pool does when a stream's heap has nothing that fits.
#pragma once

#include "memory/pool_state.hpp"

namespace headrace::detail {

/// Serves the request by the cheapest means that works, or throws an OutOfMemoryError.
Block refill(PoolState& pool, std::uint64_t bytes, const Stream& stream);

/// Adds free memory to a new pool.
void stock(PoolState& pool, std::uint64_t bytes, const Stream& stream);

}  // namespace headrace::detail
