// Every macro that a kernel's source can see. The pass that finds kernels reads only this part of
// the prelude, so its conditions come out as they do in the real compile.
#pragma once
#pragma GCC system_header

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
// The oldest architecture with all of the prelude's atomics, so that sources which test it take
// their plainest path.
#define __CUDA_ARCH__ 600
#define __HEADRACE_HOST__ 1

#ifndef __HEADRACE_FINDING_KERNELS
#define __global__
#endif
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))

// A block never leaves the thread that started it.
#define __shared__ thread_local

// Empty, because the standard library spells it inside __attribute__(()).
#define __noinline__

// A CPU compiler would keep restricted values in registers across a barrier.
#define __restrict__
#define __restrict

#define NULL __null
#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
