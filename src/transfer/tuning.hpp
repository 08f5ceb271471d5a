// The transfer engine's sizes. `make bench ARGS=transfer` shows what a change does.
#pragma once

#include <cstddef>

namespace headrace::detail::tuning {

/// Below this, waking threads costs more than the driver's single one loses.
inline constexpr std::size_t striped_bytes = 2 << 20;
/// Each piece costs a few driver calls, and the first and last ones overlap with nothing.
inline constexpr std::size_t min_piece = 512 << 10;
inline constexpr std::size_t max_piece = 2 << 20;
inline constexpr std::size_t max_threads = 12;
/// From this size, a copy's final place is written past the cache, which could not hold it anyway.
inline constexpr std::size_t uncached_bytes = 32 << 20;
/// How long an idle thread spins, in case another copy follows.
inline constexpr std::size_t linger_us = 200;

inline constexpr std::size_t chunk_bytes = max_piece;
static_assert(2 * chunk_bytes * max_threads <= 128 << 20, "The most that the engine may pin.");

}  // namespace headrace::detail::tuning
