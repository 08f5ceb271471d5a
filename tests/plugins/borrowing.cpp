// A back end whose streams can belong to another library, which may be capturing them. It runs on a
// private copy of the host plug-in. A ForeignStream must last as long as the process.
#include "borrowing.hpp"

#include <dlfcn.h>

#include <cstring>
#include <mutex>
#include <string>
#include <vector>

namespace {

const hr_plugin* inner = nullptr;
hr_wait_extension wait;
std::mutex mutex;
auto& adopted = *new std::vector<ForeignStream*>;

// A null stream stands for all of them.
bool intrudes(hr_stream* stream, int count) {
  const std::lock_guard lock(mutex);
  bool found = false;
  for (ForeignStream* each : adopted) {
    if (!each->capturing || (stream != nullptr && each->queue != stream)) continue;
    each->intrusions += count;
    found = true;
  }
  return found;
}

const hr_native_extension native{
    .struct_size = sizeof native,
    .stream_identify = [](hr_device*, std::uint64_t handle, hr_native_stream* found) -> hr_status {
      found->id = handle;
      return HR_OK;
    },
    .stream_adopt =
        [](hr_device* device, std::uint64_t handle, hr_stream** stream) {
          auto* foreign = reinterpret_cast<ForeignStream*>(handle);
          const hr_status status = inner->stream_create(device, 0, 0, stream);
          foreign->queue = *stream;
          foreign->driver = inner;
          const std::lock_guard lock(mutex);
          adopted.push_back(foreign);
          return status;
        },
    .stream_is_capturing = [](hr_stream* stream, std::int32_t* capturing) -> hr_status {
      *capturing = intrudes(stream, 0) ? 1 : 0;
      return HR_OK;
    },
};

const hr_wait_extension& inner_wait() {
  return *static_cast<const hr_wait_extension*>(inner->extension(HR_WAIT_EXTENSION));
}

const void* extension(const char* name) {
  if (std::strcmp(name, HR_NATIVE_EXTENSION) == 0) return &native;
  return std::strcmp(name, HR_WAIT_EXTENSION) == 0 ? &wait : inner->extension(name);
}

}  // namespace

const hr_plugin* headrace_plugin(const hr_core* core) {
  Dl_info self{};
  dladdr(&inner, &self);
  void* library = dlopen((std::string(self.dli_fname) + ".inner").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return nullptr;
  inner = reinterpret_cast<decltype(&headrace_plugin)>(dlsym(library, HR_PLUGIN_SYMBOL))(core);
  wait = inner_wait();
  wait.device = [](hr_device* device) {
    intrudes(nullptr, 1);
    return inner_wait().device(device);
  };
  static hr_plugin table;
  table = *inner;
  table.name = "borrowing";
  table.default_rank = 0;
  table.extension = extension;
  table.event_record = [](hr_event* event, hr_stream* stream) {
    intrudes(stream, 1);
    return inner->event_record(event, stream);
  };
  table.stream_wait = [](hr_stream* stream, hr_event* event) {
    intrudes(stream, 1);
    return inner->stream_wait(stream, event);
  };
  return &table;
}
