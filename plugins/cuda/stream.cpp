#include "cuda/stream.hpp"

#include <memory>

#include "cuda/context.hpp"
#include "cuda/event.hpp"

namespace headrace::plugin::cuda {
namespace {

struct Callback {
  hr_callback function;
  void* context;
};

void run_callback(CUstream, CUresult result, void* data) {
  const std::unique_ptr<Callback> callback(static_cast<Callback*>(data));
  callback->function(callback->context, status_of(result));
}

}  // namespace

void stream_create(hr_device* device, int32_t priority, uint32_t flags, hr_stream** stream) {
  auto created = std::make_unique<hr_stream>(hr_stream{.device = device, .owned = true});
  const unsigned mode = flags & HR_STREAM_BLOCKING ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
  const RelaxedScope scope(*device);
  // The driver clamps the priority.
  check(driver.cuStreamCreateWithPriority(&created->handle, mode, priority), "create a stream");
  *stream = created.release();
}

void stream_destroy(hr_stream* stream) {
  const std::unique_ptr<hr_stream> wrapper(stream);
  if (!stream->owned) return;
  const RelaxedScope scope(*stream->device);
  check_release(driver.cuStreamDestroy(stream->handle), "destroy a stream");
}

void stream_wait(hr_stream* stream, hr_event* event) {
  const ContextScope scope(*stream->device);
  check(driver.cuStreamWaitEvent(stream->handle, event->handle, 0),
        "make a stream wait for an event");
}

void stream_callback(hr_stream* stream, hr_callback callback, void* context) {
  const ContextScope scope(*stream->device);
  auto* pending = new Callback{callback, context};
  // cuLaunchHostFunc would never call it after a fault.
  const CUresult result = driver.cuStreamAddCallback(stream->handle, run_callback, pending, 0);
  if (result != CUDA_SUCCESS) delete pending;
  check(result, "queue a callback");
}

}  // namespace headrace::plugin::cuda
