// Times commands on the device for the open traces.
#pragma once

#include "stream/stream_state.hpp"

namespace headrace::detail {

/// As execute, between two timing events. The entry is written once they have completed.
void execute_timed(const Command& command, StreamState& stream);

/// Writes the entries of the timed commands that have finished, after waiting for all if asked to.
/// Returns what such a wait threw, since a device may report a kernel's fault only once.
std::exception_ptr finish_timed_commands(bool wait);
/// Drops those that are left, once no trace is open.
void forget_timed_commands();

/// Called after a device's driver has started, before its first command is timed. What it registers
/// with atexit runs while that driver still works.
extern void (*before_first_timing)();

}  // namespace headrace::detail
