#pragma once

#include "headrace/stream.hpp"

namespace headrace::detail {

/// Throws if `stream` is being captured. `what` is the deed, such as "Recording an event".
void refuse_on_capturing(const Stream& stream, const char* what);

/// Also throws inside a block that captures any stream, since the caller would go on as if the
/// recorded work had run. `stream` may be null.
void refuse_wait_in_capture(const Stream* stream, const char* what);

}  // namespace headrace::detail
