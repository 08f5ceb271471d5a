#include "cuda/context.hpp"

namespace headrace::plugin::cuda {
namespace {

// The context that a ContextScope left current on this thread, until another is seen in its place.
thread_local CUcontext kept = nullptr;

}  // namespace

bool ContextScope::enter(const hr_device& device, CUcontext current) {
  // After the driver has shut down, the call that follows reports it or has nothing to do.
  constexpr const char* action = "make the GPU's context current";
  if (!current && device.ordinal == 0) {
    check_release(driver.cuCtxSetCurrent(device.context), action);
    kept = device.context;
    return false;
  }
  if (current != kept) kept = nullptr;
  check_release(driver.cuCtxPushCurrent(device.context), action);
  return true;
}

// A CUdevice is the device's ordinal.
int32_t current_device() noexcept {
  CUcontext current = nullptr;
  if (!driver.cuCtxGetCurrent || driver.cuCtxGetCurrent(&current) != CUDA_SUCCESS) return -1;
  if (current == kept) return -1;
  kept = nullptr;
  CUdevice device = -1;
  return current && driver.cuCtxGetDevice(&device) == CUDA_SUCCESS ? device : -1;
}

int32_t ordinal_of(CUcontext context) {
  constexpr const char* action = "find the device of a context";
  check(driver.cuCtxPushCurrent(context), action);
  CUdevice device = -1;
  const CUresult result = driver.cuCtxGetDevice(&device);
  driver.cuCtxPopCurrent(&context);
  check(result, action);
  return device;
}

}  // namespace headrace::plugin::cuda
