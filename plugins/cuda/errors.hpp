// Turns the driver's results into failures.
#pragma once

#include <cuda.h>
#include <headrace/plugin.h>

#include <string>

namespace headrace::plugin::cuda {

// Calls no driver function, so a stream callback may use it.
hr_status status_of(CUresult result) noexcept;

// "out of memory (CUDA_ERROR_OUT_OF_MEMORY)".
std::string describe(CUresult result);

// `action` completes "cannot ...". `detail` replaces the usual advice, unless the device is lost.
[[noreturn, gnu::cold]] void fail(CUresult result, const std::string& action,
                                  const std::string& detail = {});

inline void check(CUresult result, const char* action) {
  if (result != CUDA_SUCCESS) [[unlikely]] {
    fail(result, action);
  }
}

// For giving something back. At exit the driver may have shut down, and taken it already.
inline void check_release(CUresult result, const char* action) {
  if (result != CUDA_ERROR_DEINITIALIZED) check(result, action);
}

}  // namespace headrace::plugin::cuda
