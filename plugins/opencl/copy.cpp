#include "opencl/copy.hpp"

#include <algorithm>

#include "opencl/memory.hpp"
#include "opencl/stream.hpp"

namespace headrace::plugin::opencl {
namespace {

constexpr uint32_t non_blocking = 0;
// NVIDIA's driver keeps a fill's size and offset in 32 bits, and reports nothing when they
// overflow.
constexpr uint64_t fill_reach = uint64_t{1} << 31;
constexpr uint64_t largest_piece = fill_reach / 2;
constexpr const char* filling = "fill memory";

cl::Buffer buffer_at(const hr_location& at) { return memory_at(at).buffer(); }

cl::Result enqueue_svm_copy(cl::Queue queue, void* to, const void* from, uint64_t bytes,
                            cl::Event* event) {
  return driver.clEnqueueSVMMemcpy(queue, non_blocking, to, from, bytes, 0, nullptr, event);
}

struct Pattern {
  const void* bytes;
  uint32_t size;
};

void fill_svm(Stream& on, const hr_location& to, Pattern pattern, uint64_t bytes) {
  for (uint64_t done = 0; done < bytes; done += largest_piece) {
    on.queued(driver.clEnqueueSVMMemFill(
                  on.queue(), static_cast<char*>(pointer_to(to)) + done, pattern.bytes,
                  pattern.size, std::min(largest_piece, bytes - done), 0, nullptr, nullptr),
              filling);
  }
}

void fill_near(Stream& on, cl::Buffer buffer, uint64_t offset, Pattern pattern, uint64_t bytes) {
  on.queued(driver.clEnqueueFillBuffer(on.queue(), buffer, pattern.bytes, pattern.size, offset,
                                       bytes, 0, nullptr, nullptr),
            filling);
}

// Copies reach any offset, so one brings the pattern there, and others double it.
void fill_far(Stream& on, const hr_location& to, Pattern pattern, uint64_t bytes) {
  uint64_t done = 0;
  const auto append = [&](cl::Buffer from, uint64_t offset, uint64_t most) {
    const uint64_t piece = std::min(most, bytes - done);
    on.queued(driver.clEnqueueCopyBuffer(on.queue(), from, buffer_at(to), offset, to.offset + done,
                                         piece, 0, nullptr, nullptr),
              filling);
    done += piece;
  };
  const uint64_t first = std::min<uint64_t>(bytes, 64 << 10);
  const Owned<cl::Buffer> seed =
      create(filling, driver.clCreateBuffer, on.device.hardware.context(), cl::MEM_READ_WRITE,
             first, nullptr);
  fill_near(on, seed.get(), 0, pattern, first);
  append(seed.get(), 0, first);
  while (done < bytes) append(buffer_at(to), to.offset, std::min(done, largest_piece));
}

}  // namespace

cl::Result enqueue_upload(const Device& device, cl::Queue queue, const hr_location& to,
                          const void* from, uint64_t bytes, cl::Event* event) {
  if (device.svm) return enqueue_svm_copy(queue, pointer_to(to), from, bytes, event);
  return driver.clEnqueueWriteBuffer(queue, buffer_at(to), non_blocking, to.offset, bytes, from, 0,
                                     nullptr, event);
}

cl::Result enqueue_download(const Device& device, cl::Queue queue, void* to,
                            const hr_location& from, uint64_t bytes, cl::Event* event) {
  if (device.svm) return enqueue_svm_copy(queue, to, pointer_to(from), bytes, event);
  return driver.clEnqueueReadBuffer(queue, buffer_at(from), non_blocking, from.offset, bytes, to, 0,
                                    nullptr, event);
}

void upload(hr_stream* stream, const hr_location* to, const void* from, uint64_t bytes) {
  Stream& on = unwrap(stream);
  on.queued(enqueue_upload(on.device, on.queue(), *to, from, bytes, nullptr), "copy to the device");
}

void download(hr_stream* stream, void* to, const hr_location* from, uint64_t bytes) {
  Stream& on = unwrap(stream);
  on.queued(enqueue_download(on.device, on.queue(), to, *from, bytes, nullptr),
            "copy from the device");
}

void copy(hr_stream* stream, const hr_location* to, const hr_location* from, uint64_t bytes) {
  Stream& on = unwrap(stream);
  on.queued(on.device.svm
                ? enqueue_svm_copy(on.queue(), pointer_to(*to), pointer_to(*from), bytes, nullptr)
                : driver.clEnqueueCopyBuffer(on.queue(), buffer_at(*from), buffer_at(*to),
                                             from->offset, to->offset, bytes, 0, nullptr, nullptr),
            "copy on the device");
}

void fill(hr_stream* stream, const hr_location* to, const void* pattern, uint32_t pattern_size,
          uint64_t count) {
  Stream& on = unwrap(stream);
  const uint64_t bytes = count * pattern_size;
  if (on.device.svm) return fill_svm(on, *to, {pattern, pattern_size}, bytes);
  if (to->offset + bytes >= fill_reach) return fill_far(on, *to, {pattern, pattern_size}, bytes);
  fill_near(on, buffer_at(*to), to->offset, {pattern, pattern_size}, bytes);
}

}  // namespace headrace::plugin::opencl
