// Contiguous copies and fills.
#pragma once

#include <headrace/plugin.h>

namespace headrace::plugin::cuda {

void upload(hr_stream* stream, const hr_location* to, const void* from, uint64_t bytes);
void download(hr_stream* stream, void* to, const hr_location* from, uint64_t bytes);
void copy(hr_stream* stream, const hr_location* to, const hr_location* from, uint64_t bytes);
void fill(hr_stream* stream, const hr_location* to, const void* pattern, uint32_t pattern_size,
          uint64_t count);

}  // namespace headrace::plugin::cuda
