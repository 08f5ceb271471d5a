#pragma once

#include <cuda.h>
#include <headrace/plugin.h>

struct hr_stream {
  hr_device* device;
  CUstream handle;  // Null for the legacy default stream.
  bool owned;
  hr_graph* recording;  // If set, work becomes its nodes, and there is no handle.
};

namespace headrace::plugin::cuda {

void stream_create(hr_device* device, int32_t priority, uint32_t flags, hr_stream** stream);
void stream_destroy(hr_stream* stream);
void stream_wait(hr_stream* stream, hr_event* event);
void stream_callback(hr_stream* stream, hr_callback callback, void* context);

}  // namespace headrace::plugin::cuda
