// What a GPU is and can do, learnt without making a context.
#pragma once

#include <headrace/plugin.h>

namespace headrace::plugin::cuda {

void device_describe(int32_t ordinal, hr_device_info* info);

}  // namespace headrace::plugin::cuda
