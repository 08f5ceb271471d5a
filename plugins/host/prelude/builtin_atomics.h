// The __nv_atomic functions. Every scope is the system's, and every order is the strongest.
#pragma once
#pragma GCC system_header

#include "scoped_atomics.h"

enum {
  __NV_ATOMIC_RELAXED,
  __NV_ATOMIC_CONSUME,
  __NV_ATOMIC_ACQUIRE,
  __NV_ATOMIC_RELEASE,
  __NV_ATOMIC_ACQ_REL,
  __NV_ATOMIC_SEQ_CST
};
enum {
  __NV_THREAD_SCOPE_THREAD,
  __NV_THREAD_SCOPE_BLOCK,
  __NV_THREAD_SCOPE_CLUSTER,
  __NV_THREAD_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_SYSTEM
};

// Only the address decides the type. An order and a scope follow the listed parameters.
#define __HEADRACE_OPERAND typename __headrace::__unqualified<_Cell>::__type
#define __HEADRACE_BUILTIN(result, name, action, ...)                          \
  template <class _Cell, class T = __HEADRACE_OPERAND>                         \
  inline result __nv_atomic_##name(_Cell* __at, ##__VA_ARGS__, int, int = 0) { \
    const cuda::atomic_ref<T> __cell(*const_cast<T*>(__at));                   \
    return (result)(action);                                                   \
  }
#define __HEADRACE_BUILTIN_UPDATE(name)                                                         \
  __HEADRACE_BUILTIN(T, fetch_##name, __cell.fetch_##name(__value), __HEADRACE_OPERAND __value) \
  __HEADRACE_BUILTIN(void, name, __cell.fetch_##name(__value), __HEADRACE_OPERAND __value)

__HEADRACE_BUILTIN(T, load_n, __cell.load())
__HEADRACE_BUILTIN(void, load, *__out = __cell.load(), __HEADRACE_OPERAND* __out)
__HEADRACE_BUILTIN(void, store_n, __cell.store(__value), __HEADRACE_OPERAND __value)
__HEADRACE_BUILTIN(void, store, __cell.store(*__value), const __HEADRACE_OPERAND* __value)
__HEADRACE_BUILTIN(T, exchange_n, __cell.exchange(__value), __HEADRACE_OPERAND __value)
__HEADRACE_BUILTIN(void, exchange, *__out = __cell.exchange(*__value),
                   const __HEADRACE_OPERAND* __value, __HEADRACE_OPERAND* __out)
__HEADRACE_BUILTIN(bool, compare_exchange_n, __cell.compare_exchange_strong(*__expected, __value),
                   __HEADRACE_OPERAND* __expected, __HEADRACE_OPERAND __value, bool, int)
__HEADRACE_BUILTIN(bool, compare_exchange, __cell.compare_exchange_strong(*__expected, *__value),
                   __HEADRACE_OPERAND* __expected, const __HEADRACE_OPERAND* __value, bool, int)
__HEADRACE_BUILTIN_UPDATE(add)
__HEADRACE_BUILTIN_UPDATE(sub)
__HEADRACE_BUILTIN_UPDATE(min)
__HEADRACE_BUILTIN_UPDATE(max)
__HEADRACE_BUILTIN_UPDATE(and)
__HEADRACE_BUILTIN_UPDATE(or)
__HEADRACE_BUILTIN_UPDATE(xor)

static inline void __nv_atomic_thread_fence(int, int = 0) { __threadfence(); }
