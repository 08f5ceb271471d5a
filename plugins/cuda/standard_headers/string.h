// <string.h> and <cstring>: what a kernel can use of them.
#ifndef __HEADRACE_STRING_H
#define __HEADRACE_STRING_H

namespace std {
using ::memcpy;
using ::memset;
using ::size_t;
}  // namespace std

#endif
