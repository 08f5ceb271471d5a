#pragma once

#include <cuda.h>
#include <headrace/plugin.h>

struct hr_event {
  hr_device* device;
  CUevent handle;
};

namespace headrace::plugin::cuda {

void event_create(hr_device* device, hr_event** event);
void event_destroy(hr_event* event);
void event_record(hr_event* event, hr_stream* stream);
hr_status event_query(hr_event* event);

extern const hr_timing_extension timing_extension;

}  // namespace headrace::plugin::cuda
