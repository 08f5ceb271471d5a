// A back end that the core must treat as it treats a GPU: the CPU may not touch its memory, and its
// frees wait. It runs on a private copy of the host plug-in.
#include <dlfcn.h>

#include <cstring>
#include <string>

#include "headrace/plugin.h"

namespace {

const hr_plugin* inner = nullptr;

hr_status device_count(std::int32_t* count) {
  const hr_status status = inner->device_count(count);
  *count = 1;
  return status;
}

hr_status device_describe(std::int32_t ordinal, hr_device_info* info) {
  constexpr std::int32_t dlpack_extension_device = 12;
  const hr_status status = inner->device_describe(ordinal, info);
  info->flags &= ~std::uint64_t{HR_DEVICE_HOST_ACCESSIBLE | HR_DEVICE_PROMPT_FREE};
  info->dlpack_type = dlpack_extension_device;
  info->uuid[0] ^= 1;
  return status;
}

}  // namespace

const hr_plugin* headrace_plugin(const hr_core* core) {
  Dl_info self{};
  dladdr(&inner, &self);
  void* library = dlopen((std::string(self.dli_fname) + ".inner").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return nullptr;
  inner = reinterpret_cast<decltype(&headrace_plugin)>(dlsym(library, HR_PLUGIN_SYMBOL))(core);
  static hr_plugin table;
  table = *inner;
  table.name = "discrete";
  table.default_rank = 0;
  table.device_count = device_count;
  table.device_describe = device_describe;
  return &table;
}
