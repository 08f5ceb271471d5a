// Reductions and scans over a tile or a coalesced group. They combine values in a GPU's order, so
// floating-point sums round alike.
#pragma once
#pragma GCC system_header

#include "tiles.h"

namespace cooperative_groups {

#define __HEADRACE_OPERATOR(name, result)                                     \
  template <class _Value>                                                     \
  struct name {                                                               \
    _Value operator()(_Value __left, _Value __right) const { return result; } \
  };
__HEADRACE_OPERATOR(plus, __left + __right)
__HEADRACE_OPERATOR(less, __right < __left ? __right : __left)
__HEADRACE_OPERATOR(greater, __left < __right ? __right : __left)
__HEADRACE_OPERATOR(bit_and, __left& __right)
__HEADRACE_OPERATOR(bit_or, __left | __right)
__HEADRACE_OPERATOR(bit_xor, __left ^ __right)
#undef __HEADRACE_OPERATOR

template <class _Group, class _Value, class _Combine = plus<_Value>>
inline _Value inclusive_scan(const _Group& __group, _Value __value, _Combine __combine = {},
                             __HEADRACE_HERE) {
  for (unsigned __delta = 1; __delta < __group.size(); __delta *= 2) {
    const _Value __earlier = __group.shfl_up(__value, __delta, __place);
    if (__group.thread_rank() >= __delta) __value = __combine(__value, __earlier);
  }
  return __value;
}

template <class _Group, class _Value, class _Combine = plus<_Value>>
inline _Value exclusive_scan(const _Group& __group, _Value __value, _Combine __combine = {},
                             __HEADRACE_HERE) {
  __value = cooperative_groups::inclusive_scan(__group, __value, __combine, __place);
  __value = __group.shfl_up(__value, 1, __place);
  return __group.thread_rank() == 0 ? _Value{} : __value;
}

template <unsigned _Size, class _Value, class _Combine>
inline _Value reduce(const thread_block_tile<_Size>& __tile, _Value __value, _Combine __combine,
                     __HEADRACE_HERE) {
  // Within each warp first, and then across the warps.
  for (unsigned __bit = (_Size < 32 ? _Size : 32) / 2; __bit; __bit /= 2) {
    __value = __combine(__value, __tile.shfl_xor(__value, __bit, __place));
  }
  for (unsigned __bit = _Size / 2; __bit >= 32; __bit /= 2) {
    __value = __combine(__value, __tile.shfl_xor(__value, __bit, __place));
  }
  return __value;
}

template <class _Value, class _Combine>
inline _Value reduce(const coalesced_group& __group, _Value __value, _Combine __combine,
                     __HEADRACE_HERE) {
  if (__group.size() == 32) {
    return cooperative_groups::reduce(thread_block_tile<32>(0, 1), __value, __combine, __place);
  }
  __value = cooperative_groups::inclusive_scan(__group, __value, __combine, __place);
  return __group.shfl(__value, __group.size() - 1, __place);
}

// How each operator updates a cuda::atomic.
#define __HEADRACE_APPLY(name, fetch)                                  \
  template <class _Cell, class _Value, class _Operand>                 \
  inline _Value __apply(_Cell& __to, _Value __value, name<_Operand>) { \
    return __to.fetch(__value);                                        \
  }
__HEADRACE_APPLY(plus, fetch_add)
__HEADRACE_APPLY(less, fetch_min)
__HEADRACE_APPLY(greater, fetch_max)
__HEADRACE_APPLY(bit_and, fetch_and)
__HEADRACE_APPLY(bit_or, fetch_or)
__HEADRACE_APPLY(bit_xor, fetch_xor)
#undef __HEADRACE_APPLY

template <class _Group, class _Cell, class _Value, class _Combine>
inline void reduce_update_async(const _Group& __group, _Cell&& __to, _Value __value,
                                _Combine __combine, __HEADRACE_HERE) {
  __value = cooperative_groups::reduce(__group, __value, __combine, __place);
  if (__group.thread_rank() == 0) __apply(__to, __value, __combine);
}

// Adds the group's total to the atomic, and gives every thread what that held before.
template <class _Group, class _Cell, class _Value, class _Combine>
inline _Value __reserve(const _Group& __group, _Cell& __to, _Value __scanned, _Combine __combine,
                        __HEADRACE_HERE) {
  const unsigned __last = __group.size() - 1;
  if (__group.thread_rank() == __last) __scanned = __apply(__to, __scanned, __combine);
  return __group.shfl(__scanned, __last, __place);
}

template <class _Group, class _Cell, class _Value, class _Combine = plus<_Value>>
inline _Value inclusive_scan_update(const _Group& __group, _Cell&& __to, _Value __value,
                                    _Combine __combine = {}, __HEADRACE_HERE) {
  __value = cooperative_groups::inclusive_scan(__group, __value, __combine, __place);
  return __combine(cooperative_groups::__reserve(__group, __to, __value, __combine, __place),
                   __value);
}

template <class _Group, class _Cell, class _Value, class _Combine = plus<_Value>>
inline _Value exclusive_scan_update(const _Group& __group, _Cell&& __to, _Value __value,
                                    _Combine __combine = {}, __HEADRACE_HERE) {
  __value = cooperative_groups::inclusive_scan(__group, __value, __combine, __place);
  const _Value __old = cooperative_groups::__reserve(__group, __to, __value, __combine, __place);
  __value = __group.shfl_up(__value, 1, __place);
  return __combine(__old, __group.thread_rank() == 0 ? _Value{} : __value);
}

template <class _Cell, class _Value>
inline auto __store(_Cell& __to, _Value __value) -> decltype(__to.store(__value)) {
  __to.store(__value);
}
template <class _Target, class _Value>
inline void __store(_Target* __to, _Value __value) {
  *__to = __value;
}

template <class _Group, class _Target, class _Value, class _Combine>
inline void reduce_store_async(const _Group& __group, _Target&& __to, _Value __value,
                               _Combine __combine, __HEADRACE_HERE) {
  __value = cooperative_groups::reduce(__group, __value, __combine, __place);
  if (__group.thread_rank() == 0) cooperative_groups::__store(__to, __value);
}

}  // namespace cooperative_groups
