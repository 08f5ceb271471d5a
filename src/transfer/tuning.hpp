// The transfer engine's sizes, as measured by the benchmarks.
#pragma once

#include <cstddef>

extern "C" {
inline std::size_t hr_tune[8] = {1 << 20, 4 << 20, 256 << 10, 12, 32 << 20, 0, 1, 200};
}
namespace headrace::detail::tuning {

inline std::size_t& striped_bytes = hr_tune[0];
inline std::size_t& max_piece = hr_tune[1];
inline std::size_t& min_piece = hr_tune[2];
inline std::size_t& max_threads = hr_tune[3];
inline std::size_t& uncached_bytes = hr_tune[4];
inline std::size_t& stream_uploads = hr_tune[5];
inline std::size_t& stream_downloads = hr_tune[6];
inline std::size_t& linger_us = hr_tune[7];
inline constexpr std::size_t chunk_bytes = 4 << 20;

}  // namespace headrace::detail::tuning
