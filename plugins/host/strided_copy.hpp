// Copies between N-dimensional views with signed strides.
#pragma once

#include <headrace/plugin.h>

namespace headrace::host {

void queue_strided_copy(hr_stream* stream, const hr_strided_copy* copy);

}  // namespace headrace::host
