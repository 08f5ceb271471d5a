// <stdlib.h> and <cstdlib>: what a kernel can use of them.
#ifndef __HEADRACE_STDLIB_H
#define __HEADRACE_STDLIB_H

namespace std {
using ::abs;
using ::free;
using ::labs;
using ::llabs;
using ::malloc;
using ::size_t;
}  // namespace std

#endif
