#include "cuda/driver.hpp"

#include <dlfcn.h>

#include <string>

#include "common/failure.hpp"
#include "cuda/errors.hpp"

namespace headrace::plugin::cuda {
namespace {

constexpr const char* library_name = "libcuda.so.1";
constexpr int oldest_version = 12000;

void* open_library() { return dlopen(library_name, RTLD_NOW | RTLD_LOCAL); }

[[noreturn]] void fail_to_open(const std::string& reason) {
  // The loader names a file that it found by its path, and one that it did not by the name given.
  if (reason.starts_with(std::string(library_name) + ":")) {
    throw Failure(HR_UNSUPPORTED,
                  "no NVIDIA driver is installed (libcuda.so.1 was not found). To use an NVIDIA "
                  "GPU, install its driver; a container must also be started with `--gpus all`.");
  }
  throw Failure(HR_FAILED, "the NVIDIA driver does not load (" + reason + "). Install it again.");
}

CUresult ask_version(void* library, int& version) {
  const auto get =
      reinterpret_cast<decltype(&cuDriverGetVersion)>(dlsym(library, "cuDriverGetVersion"));
  return get ? get(&version) : CUDA_ERROR_NOT_FOUND;
}

void check_not_stub(CUresult result) {
  if (result != CUDA_ERROR_STUB_LIBRARY) return;
  throw Failure(HR_UNSUPPORTED,
                "libcuda.so.1 is the CUDA toolkit's stub, not a driver. Take the `stubs` folder "
                "out of LD_LIBRARY_PATH, and install NVIDIA's driver if the machine has a GPU.");
}

void check_version(void* library) {
  int version = 0;
  const CUresult result = ask_version(library, version);
  check_not_stub(result);
  if (result != CUDA_SUCCESS || version >= oldest_version) return;
  throw Failure(HR_FAILED, "the NVIDIA driver is for CUDA " + std::to_string(version / 1000) + "." +
                               std::to_string(version % 1000 / 10) +
                               ", but Headrace needs CUDA 12. Install driver 525 or later.");
}

template <class Function>
void bind(void* library, const char* symbol, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, symbol));
  if (function) return;
  throw Failure(HR_FAILED, std::string("the NVIDIA driver lacks ") + symbol +
                               ", so it is damaged or too old. Install driver 525 or later.");
}

}  // namespace

Driver driver;

void start_driver() {
  void* library = open_library();
  if (!library) fail_to_open(dlerror());
  check_version(library);
#define HEADRACE_BIND(name, suffix) bind(library, #name suffix, driver.name);
  HEADRACE_CUDA_FUNCTIONS(HEADRACE_BIND)
#undef HEADRACE_BIND
  bind(library, "cuStreamGetCaptureInfo_v2", driver.cuStreamGetCaptureInfo_v2);
  driver.cuFuncLoad = reinterpret_cast<decltype(driver.cuFuncLoad)>(dlsym(library, "cuFuncLoad"));

  const CUresult result = driver.cuInit(0);
  check_not_stub(result);
  if (result == CUDA_ERROR_NO_DEVICE) {
    throw Failure(HR_UNSUPPORTED,
                  "the NVIDIA driver found no GPU. If the machine has one, check `nvidia-smi` and "
                  "CUDA_VISIBLE_DEVICES.");
  }
  if (result != CUDA_SUCCESS) {
    throw Failure(HR_FAILED, "the NVIDIA driver does not start: " + describe(result) +
                                 ". Check `nvidia-smi`; after a driver update, reboot.");
  }
}

int installed_driver_version() {
  void* library = open_library();
  int version = 0;
  return library && ask_version(library, version) == CUDA_SUCCESS ? version : 0;
}

CUresult load_function(CUmodule module, const char* symbol, CUfunction& function) {
  const CUresult found = driver.cuModuleGetFunction(&function, module, symbol);
  // In a driver without cuFuncLoad, finding a function loads it.
  return found == CUDA_SUCCESS && driver.cuFuncLoad ? driver.cuFuncLoad(function) : found;
}

}  // namespace headrace::plugin::cuda
