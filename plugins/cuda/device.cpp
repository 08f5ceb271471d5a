#include "cuda/device.hpp"

#include <memory>

#include "cuda/context.hpp"

namespace headrace::plugin::cuda {

void device_count(int32_t* count) {
  start_driver();
  check(driver.cuDeviceGetCount(count), "count the GPUs");
}

void device_open(int32_t ordinal, hr_device** device, hr_stream** default_stream) {
  auto opened = std::make_unique<hr_device>();
  opened->ordinal = ordinal;
  opened->handle = device_handle(ordinal);
  check(driver.cuDevicePrimaryCtxRetain(&opened->context, opened->handle), "open the GPU");
  opened->reads_pageable_memory =
      device_attribute(opened->handle,
                       CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) != 0;
  opened->default_stream = {.device = opened.get(), .handle = nullptr, .owned = false};
  {
    const RelaxedScope scope(*opened);
    opened->copy_kernels.load();
  }
  *default_stream = &opened->default_stream;
  *device = opened.release();
}

CUdevice device_handle(int32_t ordinal) {
  CUdevice handle = 0;
  check(driver.cuDeviceGet(&handle, ordinal), "find the GPU");
  return handle;
}

int device_attribute(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  return driver.cuDeviceGetAttribute(&value, attribute, device) == CUDA_SUCCESS ? value : 0;
}

}  // namespace headrace::plugin::cuda
