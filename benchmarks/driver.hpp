// The bare CUDA driver, as the floor for each benchmark.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace bench {

template <class Function>
Function* driver_function(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return reinterpret_cast<Function*>(dlsym(library, name));
}

inline void check(CUresult result, const char* name) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "%s failed with error %d\n", name, static_cast<int>(result));
  std::abort();
}

template <class Work>
double seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace bench

// cuda.h renames functions to their versioned symbols by macros, so the name is expanded first.
#define DRIVER_SYMBOL(function) #function
#define DRIVER(function, ...)                                                \
  do {                                                                       \
    static auto* const entry =                                               \
        bench::driver_function<decltype(function)>(DRIVER_SYMBOL(function)); \
    bench::check(entry(__VA_ARGS__), #function);                             \
  } while (false)

namespace bench {

inline void use_first_gpu() {
  static const CUcontext context = [] {
    CUcontext primary = nullptr;
    DRIVER(cuInit, 0);
    DRIVER(cuDevicePrimaryCtxRetain, &primary, 0);
    return primary;
  }();
  DRIVER(cuCtxSetCurrent, context);
}

}  // namespace bench
