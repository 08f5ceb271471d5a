// A back end with nothing but the required table, and memory without addresses. It makes the core
// use every fallback. All of its work is done at once, and it checks the ranges that it is given.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <new>
#include <thread>
#include <vector>

#include "headrace/plugin.h"

struct hr_device {};
struct hr_stream {};
struct hr_event {};
struct hr_memory {
  std::vector<char> bytes;
};

namespace {

constexpr std::uint64_t capacity = 1 << 30;

const hr_core* core = nullptr;

hr_status refuse(hr_status status, const char* reason) {
  core->set_error(reason);
  return status;
}

char* reach(const hr_location* at, std::uint64_t bytes) {
  const bool inside =
      bytes > 0 && at->address == 0 && at->offset + bytes <= at->memory->bytes.size();
  return inside ? at->memory->bytes.data() + at->offset : nullptr;
}

hr_status move(void* to, const void* from, std::uint64_t bytes) {
  if (to == nullptr || from == nullptr)
    return refuse(HR_FAILED, "the range is outside its allocation");
  std::memcpy(to, from, bytes);
  return HR_OK;
}

hr_status describe(std::int32_t /*ordinal*/, hr_device_info* info) {
  std::snprintf(info->name, sizeof info->name, "Minimal");
  info->total_memory = capacity;
  return HR_OK;
}

hr_status open(std::int32_t /*ordinal*/, hr_device** device, hr_stream** default_stream) {
  static hr_device the_device;
  static hr_stream the_stream;
  *device = &the_device;
  *default_stream = &the_stream;
  return HR_OK;
}

hr_status allocate(hr_device* /*device*/, std::uint64_t bytes, hr_location* start) {
  if (bytes > capacity) return refuse(HR_OUT_OF_MEMORY, "that is more than the device has");
  start->memory = new hr_memory{std::vector<char>(bytes)};
  return HR_OK;
}

hr_status fill(hr_stream* /*stream*/, const hr_location* to, const void* pattern,
               std::uint32_t size, std::uint64_t count) {
  char* start = reach(to, size * count);
  if (start == nullptr || to->offset % size != 0) return refuse(HR_FAILED, "the fill is misplaced");
  for (std::uint64_t i = 0; i < count; ++i) std::memcpy(start + i * size, pattern, size);
  return HR_OK;
}

template <class T>
hr_status make(T** made) {
  *made = new T;
  return HR_OK;
}

template <class T>
hr_status destroy(T* object) {
  delete object;
  return HR_OK;
}

const hr_plugin table{
    .struct_size = sizeof(hr_plugin),
    .abi_major = HR_ABI_MAJOR,
    .abi_minor = HR_ABI_MINOR,
    .name = "minimal",
    .device_count = [](std::int32_t* count) -> hr_status {
      *count = 1;
      return HR_OK;
    },
    .device_describe = describe,
    .device_open = open,
    .allocate = allocate,
    .free = [](hr_device*, const hr_location* start,
               std::uint64_t) { return destroy(start->memory); },
    .upload = [](hr_stream*, const hr_location* to, const void* from,
                 std::uint64_t bytes) { return move(reach(to, bytes), from, bytes); },
    .download = [](hr_stream*, void* to, const hr_location* from,
                   std::uint64_t bytes) { return move(to, reach(from, bytes), bytes); },
    .copy = [](hr_stream*, const hr_location* to, const hr_location* from,
               std::uint64_t bytes) { return move(reach(to, bytes), reach(from, bytes), bytes); },
    .fill = fill,
    .stream_create = [](hr_device*, std::int32_t, std::uint32_t,
                        hr_stream** stream) { return make(stream); },
    .stream_destroy = destroy<hr_stream>,
    .stream_wait = [](hr_stream*, hr_event*) -> hr_status { return HR_OK; },
    .stream_callback = [](hr_stream*, hr_callback callback, void* context) -> hr_status {
      std::thread(callback, context, HR_OK).join();
      return HR_OK;
    },
    .event_create = [](hr_device*, hr_event** event) { return make(event); },
    .event_destroy = destroy<hr_event>,
    .event_record = [](hr_event*, hr_stream*) -> hr_status { return HR_OK; },
    .event_query = [](hr_event*) -> hr_status { return HR_OK; },
};

}  // namespace

const hr_plugin* headrace_plugin(const hr_core* services) {
  core = services;
  return &table;
}
