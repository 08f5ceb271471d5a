// Learning whether the work on freed memory has finished.
#pragma once

#include <chrono>
#include <vector>

#include "stream/stream_state.hpp"

namespace headrace::detail {

/// Asks the device, without waiting. Returns whether all the stamps are done.
bool ask_about(const std::vector<Stamp>& stamps);

/// As ask_about, for up to `patience`. The limit is what makes it safe behind a stalled stream.
bool wait_briefly(const std::vector<Stamp>& stamps, std::chrono::microseconds patience);

}  // namespace headrace::detail
