// <stdio.h> and <cstdio>: what a kernel can use of them.
#ifndef __HEADRACE_STDIO_H
#define __HEADRACE_STDIO_H

namespace std {
using ::printf;
using ::size_t;
}  // namespace std

#endif
