// <math.h> and <cmath>. NVRTC has the functions built in, but not in std, and lacks the constants.
#ifndef __HEADRACE_MATH_H
#define __HEADRACE_MATH_H

// libcu++, and sources written for a bare NVRTC, define the same macros in other words.
#pragma nv_diag_suppress 47

#define INFINITY __INFINITY__
#define NAN __NAN__
#define HUGE_VALF __INFINITY__
#define HUGE_VAL ((double)__INFINITY__)

#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

#define __HEADRACE_BOTH(name) \
  using ::name;               \
  using ::name##f

namespace std {
using ::abs;
using ::isfinite;
using ::isinf;
using ::isnan;
using ::signbit;
__HEADRACE_BOTH(acos);
__HEADRACE_BOTH(acosh);
__HEADRACE_BOTH(asin);
__HEADRACE_BOTH(asinh);
__HEADRACE_BOTH(atan);
__HEADRACE_BOTH(atan2);
__HEADRACE_BOTH(atanh);
__HEADRACE_BOTH(cbrt);
__HEADRACE_BOTH(ceil);
__HEADRACE_BOTH(copysign);
__HEADRACE_BOTH(cos);
__HEADRACE_BOTH(cosh);
__HEADRACE_BOTH(erf);
__HEADRACE_BOTH(erfc);
__HEADRACE_BOTH(exp);
__HEADRACE_BOTH(exp2);
__HEADRACE_BOTH(expm1);
__HEADRACE_BOTH(fabs);
__HEADRACE_BOTH(fdim);
__HEADRACE_BOTH(floor);
__HEADRACE_BOTH(fma);
__HEADRACE_BOTH(fmax);
__HEADRACE_BOTH(fmin);
__HEADRACE_BOTH(fmod);
__HEADRACE_BOTH(frexp);
__HEADRACE_BOTH(hypot);
__HEADRACE_BOTH(ilogb);
__HEADRACE_BOTH(ldexp);
__HEADRACE_BOTH(lgamma);
__HEADRACE_BOTH(llrint);
__HEADRACE_BOTH(llround);
__HEADRACE_BOTH(log);
__HEADRACE_BOTH(log10);
__HEADRACE_BOTH(log1p);
__HEADRACE_BOTH(log2);
__HEADRACE_BOTH(logb);
__HEADRACE_BOTH(lrint);
__HEADRACE_BOTH(lround);
__HEADRACE_BOTH(modf);
__HEADRACE_BOTH(nearbyint);
__HEADRACE_BOTH(nextafter);
__HEADRACE_BOTH(pow);
__HEADRACE_BOTH(remainder);
__HEADRACE_BOTH(remquo);
__HEADRACE_BOTH(rint);
__HEADRACE_BOTH(round);
__HEADRACE_BOTH(scalbn);
__HEADRACE_BOTH(sin);
__HEADRACE_BOTH(sinh);
__HEADRACE_BOTH(sqrt);
__HEADRACE_BOTH(tan);
__HEADRACE_BOTH(tanh);
__HEADRACE_BOTH(tgamma);
__HEADRACE_BOTH(trunc);
}  // namespace std

#undef __HEADRACE_BOTH

#endif
