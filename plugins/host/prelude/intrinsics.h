// Integer, conversion, rounding and load intrinsics.
#pragma once
#pragma GCC system_header

#include "maths.h"
#include "types.h"

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned long long __brevll(unsigned long long x) {
  x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
  x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
  x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
  return __builtin_bswap64(x);
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline int __mulhi(int x, int y) { return static_cast<long long>(x) * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return static_cast<unsigned long>(x) * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return static_cast<__int128>(x) * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return static_cast<unsigned __int128>(x) * y >> 64;
}
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __mul24(int x, int y) {
  return static_cast<long>(int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8);
}
inline int __hadd(int x, int y) { return (static_cast<long>(x) + y) >> 1; }
inline int __rhadd(int x, int y) { return (static_cast<long>(x) + y + 1) >> 1; }
inline unsigned __uhadd(unsigned x, unsigned y) { return (static_cast<long>(x) + y) >> 1; }
inline unsigned __urhadd(unsigned x, unsigned y) { return (static_cast<long>(x) + y + 1) >> 1; }
inline unsigned __sad(int x, int y, unsigned z) { return labs(static_cast<long>(x) - y) + z; }
inline unsigned __usad(unsigned x, unsigned y, unsigned z) { return (x > y ? x - y : y - x) + z; }

namespace __headrace {

inline unsigned long join(unsigned high, unsigned low) {
  return static_cast<unsigned long>(high) << 32 | low;
}

// Stops the compiler from fusing an operation with its neighbours.
template <class T>
inline T unfused(T value) {
#ifdef __x86_64__
  __asm__("" : "+x"(value));
#else
  __asm__("" : "+w"(value));
#endif
  return value;
}

// Out of range is the nearest limit, as on a GPU. A NaN is 0 from a float to 32 bits, and
// otherwise has only the top bit set.
template <class Integer, class Real>
inline Integer saturate(Real whole) {
  const Integer top_bit = static_cast<Integer>(1ull << (8 * sizeof(Integer) - 1));
  const Integer lowest = top_bit < 0 ? top_bit : 0;
  const Integer highest = ~lowest;
  if (whole != whole) return sizeof(Integer) == 4 && sizeof(Real) == 4 ? 0 : top_bit;
  if (whole <= static_cast<Real>(lowest)) return lowest;
  return whole >= static_cast<Real>(highest) ? highest : static_cast<Integer>(whole);
}

}  // namespace __headrace

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __headrace::join(high, low) << (shift & 31) >> 32;
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return __headrace::join(high, low) << min(shift, 32u) >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __headrace::join(high, low) >> (shift & 31);
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return __headrace::join(high, low) >> min(shift, 32u);
}
inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) {
    result |= (__headrace::join(y, x) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  }
  return result;
}

inline int __float_as_int(float x) { return __headrace::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return __headrace::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return __headrace::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return __headrace::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return __headrace::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return __headrace::bit_cast<double>(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(__headrace::join(high, low));
}

#define __HEADRACE_CONVERT(Real, name, Integer)                                                    \
  inline Integer __##Real##2##name##_rn(Real x) { return __headrace::saturate<Integer>(rint(x)); } \
  inline Integer __##Real##2##name##_rz(Real x) {                                                  \
    return __headrace::saturate<Integer>(trunc(x));                                                \
  }                                                                                                \
  inline Integer __##Real##2##name##_ru(Real x) { return __headrace::saturate<Integer>(ceil(x)); } \
  inline Integer __##Real##2##name##_rd(Real x) {                                                  \
    return __headrace::saturate<Integer>(floor(x));                                                \
  }                                                                                                \
  inline Real __##name##2##Real##_rn(Integer x) { return x; }

#define __HEADRACE_ROUNDED(Real, letter)                                                \
  __HEADRACE_CONVERT(Real, int, int)                                                    \
  __HEADRACE_CONVERT(Real, uint, unsigned)                                              \
  __HEADRACE_CONVERT(Real, ll, long long)                                               \
  __HEADRACE_CONVERT(Real, ull, unsigned long long)                                     \
  inline Real __##letter##add_rn(Real x, Real y) {                                      \
    return __headrace::unfused(x) + __headrace::unfused(y);                             \
  }                                                                                     \
  inline Real __##letter##sub_rn(Real x, Real y) {                                      \
    return __headrace::unfused(x) - __headrace::unfused(y);                             \
  }                                                                                     \
  inline Real __##letter##mul_rn(Real x, Real y) { return __headrace::unfused(x * y); } \
  inline Real __##letter##div_rn(Real x, Real y) { return x / y; }                      \
  inline Real __##letter##rcp_rn(Real x) { return 1 / x; }                              \
  inline Real __##letter##sqrt_rn(Real x) { return sqrt(x); }

__HEADRACE_ROUNDED(float, f)
__HEADRACE_ROUNDED(double, d)
#undef __HEADRACE_CONVERT
#undef __HEADRACE_ROUNDED

inline float __double2float_rn(double x) { return x; }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }
inline float __frsqrt_rn(float x) { return 1 / sqrt(static_cast<double>(x)); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }

// The fast approximations are the accurate functions. The GNU C library declares these names
// without exporting them, so they are defined here with its linkage.
#define __HEADRACE_FAST(Result, name, parameters, arguments) \
  extern "C" inline Result __##name parameters noexcept { return name arguments; }

__HEADRACE_FAST(float, sinf, (float x), (x))
__HEADRACE_FAST(float, cosf, (float x), (x))
__HEADRACE_FAST(float, tanf, (float x), (x))
__HEADRACE_FAST(float, tanhf, (float x), (x))
__HEADRACE_FAST(float, expf, (float x), (x))
__HEADRACE_FAST(float, exp10f, (float x), (x))
__HEADRACE_FAST(float, logf, (float x), (x))
__HEADRACE_FAST(float, log2f, (float x), (x))
__HEADRACE_FAST(float, log10f, (float x), (x))
__HEADRACE_FAST(float, powf, (float x, float y), (x, y))
__HEADRACE_FAST(void, sincosf, (float x, float* sine, float* cosine), (x, sine, cosine))
#undef __HEADRACE_FAST

template <class T>
inline T __ldg(const T* address) {
  return *address;
}
