// A thread's place in the grid, barriers and fences.
#pragma once
#pragma GCC system_header

#include "launch.h"
#include "types.h"

// These are static and their addresses never escape, so the compiler knows that a kernel's stores
// leave them alone. That is what lets a loop over threads vectorise. Their symbols tell them
// from the source's shared memory.
static __thread uint3 threadIdx __asm__("__headrace_thread_index");
static __thread uint3 blockIdx __asm__("__headrace_block_index");
static __thread dim3 blockDim __asm__("__headrace_block_size");
static __thread dim3 gridDim __asm__("__headrace_grid_size");
static __thread headrace_host_abi::Block* __headrace_block;
constexpr int warpSize = 32;

// Code that refers to this symbol runs on fibers. The link stub defines it.
extern "C" __attribute__((visibility("hidden"))) const char __headrace_needs_fibers;

namespace __headrace {

static inline void set_thread(unsigned x, unsigned y, unsigned z) {
  threadIdx.x = x;
  threadIdx.y = y;
  threadIdx.z = z;
}

static inline unsigned barrier(unsigned vote) {
  __asm__ volatile("" : : "r"(&__headrace_needs_fibers));
  const unsigned x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
  const unsigned votes = __headrace_block->barrier(__headrace_block, vote);
  set_thread(x, y, z);
  return votes;
}

}  // namespace __headrace

static inline void __syncthreads() { __headrace::barrier(0); }
static inline int __syncthreads_count(int predicate) { return __headrace::barrier(predicate != 0); }
static inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
static inline int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }

inline void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
