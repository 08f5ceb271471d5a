// Address ranges, and the extents of memory mapped into them. An extent is the driver's handle.
#pragma once

#include <cuda.h>
#include <headrace/plugin.h>

namespace headrace::plugin::cuda {

// 0 if the device has no virtual memory. Needs no context.
uint64_t virtual_page_size(CUdevice device);

void reserve_range(hr_device* device, uint64_t bytes, hr_location* start);
void release_range(hr_device* device, const hr_location* start, uint64_t bytes);
void map_extent(hr_device* device, const hr_location* at, uint64_t bytes, uint64_t* extent);
void unmap_extent(hr_device* device, const hr_location* at, uint64_t bytes, uint64_t extent);

}  // namespace headrace::plugin::cuda
