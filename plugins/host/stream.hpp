// Streams: a queue each, so that one which stalls holds up no other.
#pragma once

#include <headrace/plugin.h>

#include "host/queue.hpp"

struct hr_stream {
  hr_device* device;
  std::shared_ptr<headrace::host::Queue> queue;

  template <class Body>
  uint64_t submit(Body body) {
    return queue->push(headrace::host::Task(std::move(body)));
  }
};

namespace headrace::host {

void create_stream(hr_device* device, int32_t priority, uint32_t flags, hr_stream** stream);
void destroy_stream(hr_stream* stream);
void queue_callback(hr_stream* stream, hr_callback callback, void* context);
hr_status wait_for_stream(hr_stream* stream, uint64_t timeout_ns);

}  // namespace headrace::host
