// The driver's own launch and copy, from C++. Each function returns seconds for one call.
#include "driver.hpp"

#include <cstdint>
#include <cstring>

namespace {

// The benchmark's saxpy, with the same four parameters.
constexpr const char* saxpy_ptx = R"(
.version 7.0
.target sm_52
.address_size 64
.visible .entry saxpy(.param .f32 a, .param .u64 x, .param .u64 y, .param .u32 n) {
  .reg .pred %past; .reg .u32 %i, %block, %width, %count; .reg .u64 %at, %from, %to;
  .reg .f32 %scale, %term, %sum;
  mov.u32 %i, %tid.x; mov.u32 %block, %ctaid.x; mov.u32 %width, %ntid.x;
  mad.lo.u32 %i, %block, %width, %i;
  ld.param.u32 %count, [n];
  setp.ge.s32 %past, %i, %count;
  @%past ret;
  mul.wide.u32 %at, %i, 4;
  ld.param.u64 %from, [x]; ld.param.u64 %to, [y]; ld.param.f32 %scale, [a];
  add.u64 %from, %from, %at; add.u64 %to, %to, %at;
  ld.global.f32 %term, [%from]; ld.global.f32 %sum, [%to];
  fma.rn.f32 %sum, %scale, %term, %sum;
  st.global.f32 [%to], %sum;
  ret;
})";

CUfunction load_saxpy() {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  DRIVER(cuModuleLoadData, &module, saxpy_ptx);
  DRIVER(cuModuleGetFunction, &function, module, "saxpy");
  return function;
}

}  // namespace

extern "C" double launch(CUstream stream, CUdeviceptr x, CUdeviceptr y, int n, int calls) {
  bench::use_first_gpu();
  static const CUfunction saxpy = load_saxpy();
  float a = 2;
  void* arguments[] = {&a, &x, &y, &n};
  const double total = bench::seconds([&] {
    for (int i = 0; i < calls; ++i) {
      DRIVER(cuLaunchKernel, saxpy, 1, 1, 1, n, 1, 1, 0, stream, arguments, nullptr);
    }
  });
  DRIVER(cuStreamSynchronize, stream);
  return total / calls;
}

/// Every call must give the same size.
extern "C" double pinned_upload(CUdeviceptr to, std::uint64_t bytes) {
  bench::use_first_gpu();
  static void* pinned = nullptr;
  if (pinned == nullptr) {
    DRIVER(cuMemHostAlloc, &pinned, bytes, 0);
    std::memset(pinned, 1, bytes);
  }
  return bench::seconds([&] {
    DRIVER(cuMemcpyHtoDAsync, to, pinned, bytes, nullptr);
    DRIVER(cuStreamSynchronize, nullptr);
  });
}
