// Contiguous copies and fills.
#pragma once

#include <headrace/plugin.h>

namespace headrace::host {

// A worker's share of a copy or fill: enough that waking it pays.
inline constexpr uint64_t bytes_per_range = 512 << 10;

void queue_upload(hr_stream* stream, const hr_location* to, const void* from, uint64_t bytes);
void queue_download(hr_stream* stream, void* to, const hr_location* from, uint64_t bytes);
void queue_copy(hr_stream* stream, const hr_location* to, const hr_location* from, uint64_t bytes);
void queue_fill(hr_stream* stream, const hr_location* to, const void* pattern,
                uint32_t pattern_size, uint64_t count);

// When the stream is idle, these two copy on the calling thread.
void write_memory(hr_stream* stream, const hr_location* to, const void* from, uint64_t bytes);
void read_memory(hr_stream* stream, void* to, const hr_location* from, uint64_t bytes);

}  // namespace headrace::host
