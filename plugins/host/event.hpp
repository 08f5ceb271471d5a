// Events: marks on streams' timelines. Recording one queues nothing, unless it is timed.
#pragma once

#include <headrace/plugin.h>

namespace headrace::host {

void create_event(hr_device* device, hr_event** event);
void create_timed_event(hr_device* device, hr_event** event);
void destroy_event(hr_event* event);
void record_event(hr_event* event, hr_stream* stream);
hr_status query_event(hr_event* event);
hr_status wait_for_event(hr_event* event, uint64_t timeout_ns);
void queue_event_wait(hr_stream* stream, hr_event* event);
void time_between(hr_event* start, hr_event* end, double* milliseconds);

}  // namespace headrace::host
