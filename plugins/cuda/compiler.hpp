// Compiles CUDA C++ to a cubin, and describes its kernels.
#pragma once

#include <headrace/plugin.h>

namespace headrace::plugin::cuda {

extern const hr_compiler_extension compiler_extension;

}  // namespace headrace::plugin::cuda
