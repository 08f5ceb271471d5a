// The calling thread's driver state: its current context and its capture mode.
#pragma once

#include "cuda/device.hpp"
#include "cuda/driver.hpp"
#include "cuda/errors.hpp"

namespace headrace::plugin::cuda {

// Makes a device's primary context current, and then puts back what it found.
//
// One exception saves most calls a push and a pop: a thread that had no context keeps that of
// device 0. To other libraries, such a thread was on device 0 already.
class ContextScope {
 public:
  explicit ContextScope(const hr_device& device) {
    CUcontext current = nullptr;
    driver.cuCtxGetCurrent(&current);
    if (current != device.context) [[unlikely]] {
      pushed_ = enter(device, current);
    }
  }

  ~ContextScope() {
    if (pushed_) [[unlikely]] {
      CUcontext popped = nullptr;
      driver.cuCtxPopCurrent(&popped);
    }
  }

  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  static bool enter(const hr_device& device, CUcontext current);

  bool pushed_ = false;
};

// Also relaxes the capture mode. Otherwise a poll, wait, load or allocation, on any thread, would
// invalidate a graph that another library is capturing.
class RelaxedScope {
 public:
  explicit RelaxedScope(const hr_device& device) : context_(device) {
    exchanged_ = driver.cuThreadExchangeStreamCaptureMode(&mode_) == CUDA_SUCCESS;
  }

  ~RelaxedScope() {
    if (exchanged_) driver.cuThreadExchangeStreamCaptureMode(&mode_);
  }

 private:
  ContextScope context_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool exchanged_;
};

// The ordinal of the context that another library has made current on this thread, or -1.
int32_t current_device() noexcept;

// The ordinal of any context's device.
int32_t ordinal_of(CUcontext context);

}  // namespace headrace::plugin::cuda
