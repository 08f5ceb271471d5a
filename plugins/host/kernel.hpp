// Loaded modules, their kernels, and launches.
#pragma once

#include <headrace/plugin.h>

namespace headrace::host {

void load_module(hr_device* device, const void* binary, size_t binary_size, hr_module** module);
void unload_module(hr_module* module);
void get_kernel(hr_module* module, const char* symbol, hr_kernel** kernel);
void get_attribute(hr_kernel* kernel, uint32_t attribute, int64_t* value);
void queue_launch(hr_stream* stream, hr_kernel* kernel, const hr_launch* launch);

}  // namespace headrace::host
