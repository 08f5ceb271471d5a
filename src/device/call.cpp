#include "device/call.hpp"

#include <pthread.h>

#include <utility>

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"

namespace headrace::detail {
namespace {

thread_local bool inside_callback = false;
thread_local std::string plugin_message;

}  // namespace

std::atomic<std::uint32_t> hazards{0};

void watch_for_fork() {
  [[maybe_unused]] static const int once =
      pthread_atfork(nullptr, nullptr, [] { hazards |= forked_bit; });
}

void set_in_callback(bool inside) { inside_callback = inside; }

bool in_callback() { return hazards.load(std::memory_order_relaxed) != 0 && inside_callback; }

void require_usable() {
  if (forked()) {
    throw Error(
        "Devices cannot be used in a process that was forked after their first use. Start it with "
        "the 'spawn' method instead: multiprocessing.get_context('spawn').");
  }
  if (in_callback()) {
    throw Error(
        "A stream callback cannot queue work, allocate or wait, since the stream waits for the "
        "callback. Hand that work to another thread, without waiting for it.");
  }
}

void set_plugin_message(const char* message) { plugin_message = message != nullptr ? message : ""; }

std::string take_plugin_message() {
  return plugin_message.empty() ? "the plug-in gave no reason" : std::exchange(plugin_message, {});
}

void fail(hr_status status, const std::string& subject, const std::string& action) {
  const std::string message = concat(subject, ": could not ", action, ": ", take_plugin_message());
  switch (status) {
    case HR_OUT_OF_MEMORY:
      throw OutOfMemoryError(message);
    case HR_INVALID_ARGUMENT:
      throw ValueError(message);
    case HR_UNSUPPORTED:
      throw UnsupportedError(message);
    default:
      throw DeviceError(message);
  }
}

}  // namespace headrace::detail
