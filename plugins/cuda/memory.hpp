// Device, pinned and managed memory, and the driver's stream-ordered allocator.
#pragma once

#include <cuda.h>
#include <headrace/plugin.h>

namespace headrace::plugin::cuda {

void allocate(hr_device* device, uint64_t bytes, hr_location* start);
void deallocate(hr_device* device, const hr_location* start, uint64_t bytes);

// CUDA knows memory by its address alone, so that serves as the handle too.
void set_start(hr_location& start, CUdeviceptr address);

// Fails with "cannot <verb> <bytes> bytes of <what>".
void check_allocation(CUresult result, const char* verb, uint64_t bytes, const char* what);

extern const hr_memory_extension memory_extension;

}  // namespace headrace::plugin::cuda
