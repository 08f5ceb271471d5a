// Copies between arrays of any strides, in one launch.
#pragma once

#include <headrace/plugin.h>

namespace headrace::plugin::cuda {

extern const hr_strided_extension strided_extension;

}  // namespace headrace::plugin::cuda
