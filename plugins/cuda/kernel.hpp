// Loads modules and launches their kernels.
#pragma once

#include <headrace/plugin.h>

namespace headrace::plugin::cuda {

extern const hr_kernel_extension kernel_extension;

}  // namespace headrace::plugin::cuda
