// Waiting on the host, and the copies that do.
#pragma once

#include <headrace/plugin.h>

namespace headrace::plugin::cuda {

extern const hr_wait_extension wait_extension;

}  // namespace headrace::plugin::cuda
