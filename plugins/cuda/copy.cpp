#include "cuda/copy.hpp"

#include <cstring>

#include "cuda/context.hpp"
#include "cuda/graph.hpp"

namespace headrace::plugin::cuda {
namespace {

// All memory shares one address space, from which the driver tells the direction.
void queue_copy(const hr_stream& stream, uint64_t to, uint64_t from, uint64_t bytes,
                const char* action) {
  const ContextScope scope(*stream.device);
  if (stream.recording) return stream.recording->add_copy(to, from, bytes);
  check(driver.cuMemcpyAsync(to, from, bytes, stream.handle), action);
}

template <class Word>
Word word_at(const void* bytes, size_t offset = 0) {
  Word word;
  std::memcpy(&word, static_cast<const char*>(bytes) + offset, sizeof word);
  return word;
}

void fill_words(const hr_stream& stream, CUdeviceptr start, uint32_t word, uint32_t size,
                uint64_t count) {
  if (stream.recording) return stream.recording->add_fill(start, word, size, count);
  check(size == 1   ? driver.cuMemsetD8Async(start, word, count, stream.handle)
        : size == 2 ? driver.cuMemsetD16Async(start, word, count, stream.handle)
                    : driver.cuMemsetD32Async(start, word, count, stream.handle),
        "fill memory");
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
  const ContextScope scope(*stream->device);
  const CUdeviceptr start = to->address;
  if (pattern_size == 1) {
    fill_words(*stream, start, word_at<uint8_t>(pattern), 1, count);
  } else if (pattern_size == 2) {
    fill_words(*stream, start, word_at<uint16_t>(pattern), 2, count);
  } else if (repeats_every_4_bytes(pattern, pattern_size)) {
    fill_words(*stream, start, word_at<uint32_t>(pattern), 4, count * (pattern_size / 4));
  } else {
    stream->device->copy_kernels.fill(*stream,
                                      {.to = start,
                                       .count = count * (pattern_size / 8),
                                       .even = word_at<uint64_t>(pattern),
                                       .odd = word_at<uint64_t>(pattern, pattern_size - 8)});
  }
}

}  // namespace headrace::plugin::cuda
