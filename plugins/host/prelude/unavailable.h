// What the host device cannot run. Declaring it makes the compile error give the reason.
#pragma once
#pragma GCC system_header

#define __HEADRACE_WARP(name) \
  template <class... T>       \
  __attribute__((unavailable("the host device has no warp-level functions"))) int name(T...);

__HEADRACE_WARP(__syncwarp)
__HEADRACE_WARP(__activemask)
__HEADRACE_WARP(__shfl_sync)
__HEADRACE_WARP(__shfl_up_sync)
__HEADRACE_WARP(__shfl_down_sync)
__HEADRACE_WARP(__shfl_xor_sync)
__HEADRACE_WARP(__ballot_sync)
__HEADRACE_WARP(__all_sync)
__HEADRACE_WARP(__any_sync)
__HEADRACE_WARP(__match_any_sync)
__HEADRACE_WARP(__match_all_sync)
__HEADRACE_WARP(__reduce_add_sync)
__HEADRACE_WARP(__reduce_min_sync)
__HEADRACE_WARP(__reduce_max_sync)
__HEADRACE_WARP(__reduce_and_sync)
__HEADRACE_WARP(__reduce_or_sync)
__HEADRACE_WARP(__reduce_xor_sync)
#undef __HEADRACE_WARP
