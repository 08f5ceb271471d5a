#include "cuda/memory.hpp"

#include <algorithm>
#include <string>

#include "common/failure.hpp"
#include "cuda/context.hpp"
#include "cuda/virtual_memory.hpp"

namespace headrace::plugin::cuda {
namespace {

void memory_info(hr_device* device, uint64_t* free_bytes, uint64_t* total_bytes) {
  const RelaxedScope scope(*device);
  check(driver.cuMemGetInfo(free_bytes, total_bytes), "ask how much memory is free");
}

void allocate_kind(hr_device* device, uint32_t kind, uint64_t bytes, hr_location* start) {
  const RelaxedScope scope(*device);
  CUdeviceptr address = 0;
  if (kind == HR_MEMORY_DEVICE) {
    check_allocation(driver.cuMemAlloc(&address, bytes), "allocate", bytes, "GPU memory");
  } else if (kind == HR_MEMORY_PINNED) {
    void* pointer = nullptr;
    check_allocation(driver.cuMemHostAlloc(&pointer, bytes,
                                           CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
                     "allocate", bytes, "pinned memory");
    address = reinterpret_cast<CUdeviceptr>(pointer);
  } else if (kind == HR_MEMORY_MANAGED) {
    check_allocation(driver.cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL), "allocate",
                     bytes, "managed memory");
  } else {
    throw Failure(HR_UNSUPPORTED,
                  "the cuda back end has no memory of kind " + std::to_string(kind));
  }
  set_start(*start, address);
}

void deallocate_kind(hr_device* device, uint32_t kind, const hr_location* start, uint64_t) {
  const RelaxedScope scope(*device);
  check_release(kind == HR_MEMORY_PINNED
                    ? driver.cuMemFreeHost(reinterpret_cast<void*>(start->address))
                    : driver.cuMemFree(start->address),
                "free memory");
}

// Not the device's default pool, whose settings other libraries rely on.
CUmemoryPool own_pool(hr_device& device) {
  const std::lock_guard lock(device.pool_mutex);
  if (!device.pool) {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = device.handle;
    CUmemoryPool pool = nullptr;
    check(driver.cuMemPoolCreate(&pool, &properties), "create a stream-ordered pool");
    device.pool = pool;
  }
  return device.pool;
}

void allocate_on(hr_stream* stream, uint64_t bytes, hr_location* start) {
  const RelaxedScope scope(*stream->device);
  CUdeviceptr address = 0;
  check_allocation(
      driver.cuMemAllocFromPoolAsync(&address, bytes, own_pool(*stream->device), stream->handle),
      "allocate", bytes, "GPU memory");
  set_start(*start, address);
}

void deallocate_on(hr_stream* stream, const hr_location* start, uint64_t) {
  const RelaxedScope scope(*stream->device);
  check_release(driver.cuMemFreeAsync(start->address, stream->handle), "free memory");
}

void keep(hr_device* device, uint64_t bytes) {
  constexpr const char* action = "set how much memory the stream-ordered pool keeps";
  const RelaxedScope scope(*device);
  CUmemoryPool pool = own_pool(*device);
  check(driver.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &bytes), action);
  // Trimming counts the memory in use too.
  uint64_t used = 0;
  check(driver.cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used), action);
  check(driver.cuMemPoolTrimTo(pool, used + std::min(bytes, UINT64_MAX - used)), action);
}

}  // namespace

void allocate(hr_device* device, uint64_t bytes, hr_location* start) {
  allocate_kind(device, HR_MEMORY_DEVICE, bytes, start);
}

void deallocate(hr_device* device, const hr_location* start, uint64_t bytes) {
  deallocate_kind(device, HR_MEMORY_DEVICE, start, bytes);
}

void set_start(hr_location& start, CUdeviceptr address) {
  start.memory = reinterpret_cast<hr_memory*>(address);
  start.offset = 0;
  start.address = address;
}

void check_allocation(CUresult result, const char* verb, uint64_t bytes, const char* what) {
  if (result == CUDA_SUCCESS) return;
  // The size is the only argument that can be wrong, and then only by being too large.
  if (result == CUDA_ERROR_INVALID_VALUE && bytes >= uint64_t{1} << 40) {
    result = CUDA_ERROR_OUT_OF_MEMORY;
  }
  fail(result, std::string(verb) + " " + std::to_string(bytes) + " bytes of " + what);
}

constinit const hr_memory_extension memory_extension{
    .struct_size = sizeof(hr_memory_extension),
    .info = guarded<memory_info>,
    .allocate = guarded<allocate_kind>,
    .free = guarded<deallocate_kind>,
    .reserve = guarded<reserve_range>,
    .release = guarded<release_range>,
    .map = guarded<map_extent>,
    .unmap = guarded<unmap_extent>,
    .allocate_on = guarded<allocate_on>,
    .free_on = guarded<deallocate_on>,
    .keep = guarded<keep>,
};

}  // namespace headrace::plugin::cuda
