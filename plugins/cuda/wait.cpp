#include "cuda/wait.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "common/failure.hpp"
#include "cuda/context.hpp"
#include "cuda/copy.hpp"
#include "cuda/event.hpp"
#include "cuda/native.hpp"

namespace headrace::plugin::cuda {
namespace {

// The driver has no timed wait. Even the shortest sleep takes some 60 us, so polling spins until
// that is a small part of the wait, and then sleeps for a small part of what has passed.
constexpr uint64_t spin_ns = 1'500'000;
constexpr uint64_t sleep_divisor = 64;
constexpr uint64_t longest_sleep_ns = 1'000'000;

template <class Handle>
hr_status poll(CUresult (*query)(Handle), CUresult (*synchronize)(Handle), Handle handle,
               uint64_t timeout_ns, const char* action) {
  using std::chrono::nanoseconds;
  const auto start = std::chrono::steady_clock::now();
  // Polling takes a lock that other threads' calls need too, whereas the driver's own wait does
  // not.
  CUresult result = timeout_ns == UINT64_MAX ? CUDA_SUCCESS : query(handle);
  for (; result == CUDA_ERROR_NOT_READY; result = query(handle)) {
    const uint64_t waited = nanoseconds(std::chrono::steady_clock::now() - start).count();
    if (waited >= timeout_ns) return HR_NOT_READY;
    if (waited < spin_ns) continue;
    std::this_thread::sleep_for(
        nanoseconds(std::min({waited / sleep_divisor, longest_sleep_ns, timeout_ns - waited})));
  }
  // The work is over, but only a real wait is promised to print kernels' printf and assert output.
  const CUresult flushed = synchronize(handle);
  check(result == CUDA_SUCCESS ? flushed : result, action);
  return HR_OK;
}

hr_status wait_for_event(hr_event* event, uint64_t timeout_ns) {
  const RelaxedScope scope(*event->device);
  return poll(driver.cuEventQuery, driver.cuEventSynchronize, event->handle, timeout_ns,
              "wait for an event");
}

hr_status wait_for_stream(hr_stream* stream, uint64_t timeout_ns) {
  const RelaxedScope scope(*stream->device);
  return poll(driver.cuStreamQuery, driver.cuStreamSynchronize, stream->handle, timeout_ns,
              "wait for a stream");
}

void wait_for_device(hr_device* device) {
  const RelaxedScope scope(*device);
  check(driver.cuCtxSynchronize(), "wait for the GPU");
}

void write_now(hr_stream* stream, const hr_location* to, const void* from, uint64_t bytes) {
  const RelaxedScope scope(*stream->device);
  upload(stream, to, from, bytes);
  // The driver has staged a pageable source by now, but reads one that it knows later.
  if (stream->device->reads_pageable_memory || find_address(reinterpret_cast<uint64_t>(from))) {
    check(driver.cuStreamSynchronize(stream->handle), "copy to the GPU");
  }
}

void read_now(hr_stream* stream, void* to, const hr_location* from, uint64_t bytes) {
  const RelaxedScope scope(*stream->device);
  download(stream, to, from, bytes);
  check(driver.cuStreamSynchronize(stream->handle), "copy from the GPU");
}

}  // namespace

constinit const hr_wait_extension wait_extension{
    .struct_size = sizeof(hr_wait_extension),
    .event = guarded<wait_for_event>,
    .stream = guarded<wait_for_stream>,
    .device = guarded<wait_for_device>,
    .write = guarded<write_now>,
    .read = guarded<read_now>,
};

}  // namespace headrace::plugin::cuda
