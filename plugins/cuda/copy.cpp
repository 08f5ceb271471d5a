#include "cuda/copy.hpp"

#include <cstring>

#include "cuda/context.hpp"

namespace headrace::plugin::cuda {
namespace {

// All memory shares one address space, from which the driver tells the direction.
void queue_copy(const hr_stream& stream, uint64_t to, uint64_t from, uint64_t bytes,
                const char* action) {
  const ContextScope scope(*stream.device);
  check(driver.cuMemcpyAsync(to, from, bytes, stream.handle), action);
}

template <class Word>
Word word_at(const void* bytes, size_t offset = 0) {
  Word word;
  std::memcpy(&word, static_cast<const char*>(bytes) + offset, sizeof word);
  return word;
}

bool repeats_every_4_bytes(const void* pattern, uint32_t size) {
  return std::memcmp(pattern, static_cast<const char*>(pattern) + 4, size - 4) == 0;
}

}  // namespace

void upload(hr_stream* stream, const hr_location* to, const void* from, uint64_t bytes) {
  queue_copy(*stream, to->address, reinterpret_cast<uint64_t>(from), bytes, "copy to the GPU");
}

void download(hr_stream* stream, void* to, const hr_location* from, uint64_t bytes) {
  queue_copy(*stream, reinterpret_cast<uint64_t>(to), from->address, bytes, "copy from the GPU");
}

void copy(hr_stream* stream, const hr_location* to, const hr_location* from, uint64_t bytes) {
  queue_copy(*stream, to->address, from->address, bytes, "copy on the GPU");
}

void fill(hr_stream* stream, const hr_location* to, const void* pattern, uint32_t pattern_size,
          uint64_t count) {
  constexpr const char* action = "fill memory";
  const ContextScope scope(*stream->device);
  const CUdeviceptr start = to->address;
  if (pattern_size == 1) {
    check(driver.cuMemsetD8Async(start, word_at<uint8_t>(pattern), count, stream->handle), action);
  } else if (pattern_size == 2) {
    check(driver.cuMemsetD16Async(start, word_at<uint16_t>(pattern), count, stream->handle),
          action);
  } else if (repeats_every_4_bytes(pattern, pattern_size)) {
    check(driver.cuMemsetD32Async(start, word_at<uint32_t>(pattern), count * (pattern_size / 4),
                                  stream->handle),
          action);
  } else {
    stream->device->copy_kernels.fill(stream->handle,
                                      {.to = start,
                                       .count = count * (pattern_size / 8),
                                       .even = word_at<uint64_t>(pattern),
                                       .odd = word_at<uint64_t>(pattern, pattern_size - 8)});
  }
}

}  // namespace headrace::plugin::cuda
