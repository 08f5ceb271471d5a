// The one way into a plug-in.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "base/embedding.hpp"
#include "headrace/plugin.h"

namespace headrace::detail {

/// The number of callbacks that are queued or running, plus `forked_bit` in the child of a fork.
/// While it is 0, a plug-in call needs no precaution.
extern std::atomic<std::uint32_t> hazards;
inline constexpr std::uint32_t forked_bit = 1U << 31;

/// From now on, the child of a fork refuses to use any device.
void watch_for_fork();
inline bool forked() { return (hazards.load(std::memory_order_relaxed) & forked_bit) != 0; }

void set_in_callback(bool inside);
bool in_callback();

/// Throws in the child of a fork and inside a stream callback, where a plug-in could hang.
void require_usable();

/// For an entry that does not normally wait. While a callback is pending any entry may, and the
/// callback may need the interpreter's lock, so the call goes without it.
template <class Entry, class... Args>
auto call(Entry entry, Args... args) {
  if (hazards.load(std::memory_order_relaxed) == 0) [[likely]] {
    return entry(args...);
  }
  require_usable();
  const Unlocked unlocked;
  return entry(args...);
}

/// For an entry that can wait.
template <class Entry, class... Args>
hr_status call_waiting(Entry entry, Args... args) {
  const Unlocked unlocked;
  return call(entry, args...);
}

void set_plugin_message(const char* message);
/// Takes what the plug-in said about the last failure on this thread.
std::string take_plugin_message();

/// Throws the exception for `status`: "<subject>: could not <action>: <the plug-in's message>".
[[noreturn]] void fail(hr_status status, const std::string& subject, const std::string& action);

}  // namespace headrace::detail
