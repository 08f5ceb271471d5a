// The maths library, and the few other C functions that kernels may call.
//
// The source may include the standard headers after this. So C functions are declared exactly as
// the C library declares them, and overloads that <math.h> also has are templates: those do not
// clash with its functions, and yield to them.
#pragma once
#pragma GCC system_header

#include "types.h"

namespace __headrace {

// Overloads for one exact type, which leave calls with mixed types to the double function.
template <class T, class Exactly, class Result>
struct Only {};
template <class T, class Result>
struct Only<T, T, Result> {
  typedef Result type;
};

}  // namespace __headrace

#define __HEADRACE_FOR(Exactly, Result) \
  template <class T>                    \
  inline typename __headrace::Only<T, Exactly, Result>::type

// `parameters` is written in terms of T.
#define __HEADRACE_C_FUNCTION(Single, Double, name, parameters, arguments) \
  extern "C" Single name##f parameters(float) noexcept;                    \
  extern "C" Double name parameters(double) noexcept;                      \
  __HEADRACE_FOR(float, Single) name parameters(T) { return name##f arguments; }

#define __HEADRACE_X(T) (T x)
#define __HEADRACE_XY(T) (T x, T y)
#define __HEADRACE_XYZ(T) (T x, T y, T z)
#define __HEADRACE_X_INT(T) (T x, int y)
#define __HEADRACE_X_INT_OUT(T) (T x, int* y)
#define __HEADRACE_X_OUT(T) (T x, T * y)
#define __HEADRACE_XY_INT_OUT(T) (T x, T y, int* z)
#define __HEADRACE_X_TWO_OUT(T) (T x, T * y, T * z)
#define __HEADRACE_UNARY(name) __HEADRACE_C_FUNCTION(float, double, name, __HEADRACE_X, (x))
#define __HEADRACE_BINARY(name) __HEADRACE_C_FUNCTION(float, double, name, __HEADRACE_XY, (x, y))

// clang-format off
__HEADRACE_UNARY(sin)    __HEADRACE_UNARY(cos)    __HEADRACE_UNARY(tan)
__HEADRACE_UNARY(asin)   __HEADRACE_UNARY(acos)   __HEADRACE_UNARY(atan)
__HEADRACE_UNARY(sinh)   __HEADRACE_UNARY(cosh)   __HEADRACE_UNARY(tanh)
__HEADRACE_UNARY(asinh)  __HEADRACE_UNARY(acosh)  __HEADRACE_UNARY(atanh)
__HEADRACE_UNARY(exp)    __HEADRACE_UNARY(exp2)   __HEADRACE_UNARY(exp10)  __HEADRACE_UNARY(expm1)
__HEADRACE_UNARY(log)    __HEADRACE_UNARY(log2)   __HEADRACE_UNARY(log10)  __HEADRACE_UNARY(log1p)
__HEADRACE_UNARY(logb)   __HEADRACE_UNARY(sqrt)   __HEADRACE_UNARY(cbrt)   __HEADRACE_UNARY(fabs)
__HEADRACE_UNARY(erf)    __HEADRACE_UNARY(erfc)   __HEADRACE_UNARY(tgamma) __HEADRACE_UNARY(lgamma)
__HEADRACE_UNARY(floor)  __HEADRACE_UNARY(ceil)   __HEADRACE_UNARY(trunc)  __HEADRACE_UNARY(round)
__HEADRACE_UNARY(rint)   __HEADRACE_UNARY(nearbyint)
__HEADRACE_UNARY(j0)     __HEADRACE_UNARY(j1)     __HEADRACE_UNARY(y0)     __HEADRACE_UNARY(y1)
__HEADRACE_BINARY(pow)   __HEADRACE_BINARY(atan2) __HEADRACE_BINARY(hypot) __HEADRACE_BINARY(fmod)
__HEADRACE_BINARY(fmin)  __HEADRACE_BINARY(fmax)  __HEADRACE_BINARY(fdim)
__HEADRACE_BINARY(remainder) __HEADRACE_BINARY(copysign) __HEADRACE_BINARY(nextafter)
__HEADRACE_C_FUNCTION(float, double, fma, __HEADRACE_XYZ, (x, y, z))
__HEADRACE_C_FUNCTION(float, double, ldexp, __HEADRACE_X_INT, (x, y))
__HEADRACE_C_FUNCTION(float, double, scalbn, __HEADRACE_X_INT, (x, y))
__HEADRACE_C_FUNCTION(float, double, frexp, __HEADRACE_X_INT_OUT, (x, y))
__HEADRACE_C_FUNCTION(float, double, modf, __HEADRACE_X_OUT, (x, y))
__HEADRACE_C_FUNCTION(float, double, remquo, __HEADRACE_XY_INT_OUT, (x, y, z))
__HEADRACE_C_FUNCTION(void, void, sincos, __HEADRACE_X_TWO_OUT, (x, y, z))
__HEADRACE_C_FUNCTION(int, int, ilogb, __HEADRACE_X, (x))
__HEADRACE_C_FUNCTION(long, long, lrint, __HEADRACE_X, (x))
__HEADRACE_C_FUNCTION(long, long, lround, __HEADRACE_X, (x))
__HEADRACE_C_FUNCTION(long long, long long, llrint, __HEADRACE_X, (x))
__HEADRACE_C_FUNCTION(long long, long long, llround, __HEADRACE_X, (x))
    // clang-format on

    extern "C" {
  float nanf(const char*) noexcept;
  double nan(const char*) noexcept;
  int abs(int) noexcept;
  long labs(long) noexcept;
  long long llabs(long long) noexcept;
  int printf(const char*, ...);
  void* memcpy(void*, const void*, size_t) noexcept;
  void* memset(void*, int, size_t) noexcept;
  void* malloc(size_t) noexcept;
  void free(void*) noexcept;
}

__HEADRACE_FOR(long, long) abs(T x) { return labs(x); }
__HEADRACE_FOR(long long, long long) abs(T x) { return llabs(x); }
__HEADRACE_FOR(float, float) abs(T x) { return fabsf(x); }
__HEADRACE_FOR(double, double) abs(T x) { return fabs(x); }

#define __HEADRACE_CLASSIFY(name)                                       \
  __HEADRACE_FOR(float, bool) name(T x) { return __builtin_##name(x); } \
  __HEADRACE_FOR(double, bool) name(T x) { return __builtin_##name(x); }

__HEADRACE_CLASSIFY(isnan)
__HEADRACE_CLASSIFY(isinf)
__HEADRACE_CLASSIFY(isfinite)
__HEADRACE_CLASSIFY(signbit)

#define __HEADRACE_MIN_MAX(Result, A, B)                                                          \
  inline Result min(A a, B b) { return static_cast<Result>(a) < static_cast<Result>(b) ? a : b; } \
  inline Result max(A a, B b) { return static_cast<Result>(a) > static_cast<Result>(b) ? a : b; }
#define __HEADRACE_INTEGER_MIN_MAX(T)                    \
  __HEADRACE_MIN_MAX(T, T, T)                            \
  __HEADRACE_MIN_MAX(unsigned T, unsigned T, unsigned T) \
  __HEADRACE_MIN_MAX(unsigned T, T, unsigned T)          \
  __HEADRACE_MIN_MAX(unsigned T, unsigned T, T)
// A NaN loses to a number, as in fmin; written out, it vectorises.
#define __HEADRACE_REAL_MIN_MAX(Result, A, B)                     \
  inline Result min(A a, B b) { return a < b || b != b ? a : b; } \
  inline Result max(A a, B b) { return a > b || b != b ? a : b; }

__HEADRACE_INTEGER_MIN_MAX(int)
__HEADRACE_INTEGER_MIN_MAX(long)
__HEADRACE_INTEGER_MIN_MAX(long long)
__HEADRACE_REAL_MIN_MAX(float, float, float)
__HEADRACE_REAL_MIN_MAX(double, double, double)
__HEADRACE_REAL_MIN_MAX(double, float, double)
__HEADRACE_REAL_MIN_MAX(double, double, float)

inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

namespace __headrace {

// sin(pi * (x + quarters / 2)). The reduction is exact, so multiples of a half give 0 and 1.
inline double sine_of_half_turns(double x, int quarters) {
  const double turn = remainder(x, 2.0);
  if (turn != turn) return turn;
  const double nearest = rint(2 * turn);
  const double angle = (turn - nearest / 2) * 3.14159265358979323846;
  const int quadrant = static_cast<int>(nearest) + quarters;
  const double value = quadrant & 1 ? cos(angle) : sin(angle);
  return quadrant & 2 ? 0.0 - value : value;
}

}  // namespace __headrace

// CUDA's additions. Newer C libraries have some of them, so all are templates that yield.
#define __HEADRACE_ADDITION(name, parameters, result) \
  template <class = void>                             \
  inline float name##f parameters(float) {            \
    return result;                                    \
  }                                                   \
  template <class = void>                             \
  inline double name parameters(double) {             \
    return result;                                    \
  }
#define __HEADRACE_UNARY_ADDITION(name, result)   \
  __HEADRACE_ADDITION(name, __HEADRACE_X, result) \
  __HEADRACE_FOR(float, float) name(T x) { return name##f(x); }

__HEADRACE_UNARY_ADDITION(rsqrt, 1 / sqrt(x))
__HEADRACE_UNARY_ADDITION(rcbrt, 1 / cbrt(x))
__HEADRACE_UNARY_ADDITION(sinpi, __headrace::sine_of_half_turns(x, 0))
__HEADRACE_UNARY_ADDITION(cospi, __headrace::sine_of_half_turns(x, 1))
__HEADRACE_UNARY_ADDITION(normcdf, erfc(x * -0.70710678118654752440) / 2)
__HEADRACE_ADDITION(rhypot, __HEADRACE_XY, 1 / hypot(x, y))
__HEADRACE_ADDITION(norm3d, __HEADRACE_XYZ, hypot(hypot(x, y), z))
__HEADRACE_ADDITION(rnorm3d, __HEADRACE_XYZ, 1 / hypot(hypot(x, y), z))

inline float fdividef(float x, float y) { return x / y; }
template <class T>
inline void sincospi(T x, T* sine, T* cosine) {
  *sine = sinpi(x);
  *cosine = cospi(x);
}
inline void sincospif(float x, float* sine, float* cosine) { sincospi(x, sine, cosine); }
