// A GPU, through its primary context.
#pragma once

#include <cuda.h>
#include <headrace/plugin.h>

#include <mutex>

#include "cuda/copy_kernels.hpp"
#include "cuda/stream.hpp"

// Never destroyed. Only the pool changes after device_open.
struct hr_device {
  CUcontext context;
  CUdevice handle;
  int32_t ordinal;
  // The GPU walks the host's page tables, so the driver need not stage pageable memory.
  bool reads_pageable_memory;
  hr_stream default_stream;
  headrace::plugin::cuda::CopyKernels copy_kernels;

  std::mutex pool_mutex;
  CUmemoryPool pool;  // Made at first use.
};

namespace headrace::plugin::cuda {

void device_count(int32_t* count);
void device_open(int32_t ordinal, hr_device** device, hr_stream** default_stream);

CUdevice device_handle(int32_t ordinal);

// 0 for an attribute that the driver does not know.
int device_attribute(CUdevice device, CUdevice_attribute attribute);

}  // namespace headrace::plugin::cuda
