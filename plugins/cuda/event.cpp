#include "cuda/event.hpp"

#include <memory>

#include "common/failure.hpp"
#include "cuda/context.hpp"

namespace headrace::plugin::cuda {
namespace {

hr_event* create(hr_device* device, unsigned flags) {
  auto event = std::make_unique<hr_event>(hr_event{.device = device});
  const RelaxedScope scope(*device);
  check(driver.cuEventCreate(&event->handle, flags), "create an event");
  return event.release();
}

void create_timed(hr_device* device, hr_event** event) {
  *event = create(device, CU_EVENT_DEFAULT);
}

void elapsed(hr_event* start, hr_event* end, double* milliseconds) {
  const RelaxedScope scope(*start->device);
  float measured = 0;
  check(driver.cuEventElapsedTime(&measured, start->handle, end->handle),
        "measure the time between two events");
  *milliseconds = measured;
}

}  // namespace

void event_create(hr_device* device, hr_event** event) {
  *event = create(device, CU_EVENT_DISABLE_TIMING);
}

void event_destroy(hr_event* event) {
  const std::unique_ptr<hr_event> wrapper(event);
  const RelaxedScope scope(*event->device);
  check_release(driver.cuEventDestroy(event->handle), "destroy an event");
}

void event_record(hr_event* event, hr_stream* stream) {
  const ContextScope scope(*stream->device);
  check(driver.cuEventRecord(event->handle, stream->handle), "record an event");
}

hr_status event_query(hr_event* event) {
  const RelaxedScope scope(*event->device);
  const CUresult result = driver.cuEventQuery(event->handle);
  if (result == CUDA_ERROR_NOT_READY) return HR_NOT_READY;
  check(result, "query an event");
  return HR_OK;
}

constinit const hr_timing_extension timing_extension{
    .struct_size = sizeof(hr_timing_extension),
    .event_create = guarded<create_timed>,
    .elapsed = guarded<elapsed>,
};

}  // namespace headrace::plugin::cuda
