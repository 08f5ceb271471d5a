// Reserved address ranges, and the extents that are mapped into them.
#pragma once

#include <headrace/plugin.h>

namespace headrace::host {

// A huge page, and a multiple of every base page size.
inline constexpr uint64_t page_size = 2 << 20;

void reserve_range(hr_device* device, uint64_t bytes, hr_location* start);
void release_range(hr_device* device, const hr_location* start, uint64_t bytes);
// `extent` is one more than the descriptor of the extent's memfd, or 0 for anonymous memory.
void map_extent(hr_device* device, const hr_location* at, uint64_t bytes, uint64_t* extent);
void unmap_extent(hr_device* device, const hr_location* at, uint64_t bytes, uint64_t extent);

}  // namespace headrace::host
