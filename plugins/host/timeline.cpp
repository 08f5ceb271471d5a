#include "host/timeline.hpp"

#include <algorithm>

#include "host/thread.hpp"

namespace headrace::host {

void Timeline::advance() {
  const uint64_t completed = ++completed_;
  if (completed < wanted_.load()) return;
  {
    const std::lock_guard lock(mutex_);
    wanted_ = UINT64_MAX;
  }
  advanced_.notify_all();
}

bool Timeline::wait(uint64_t count, uint64_t timeout_ns) {
  if (timeout_ns == 0) return reached(count);
  if (spin_until([&] { return reached(count); })) return true;

  // A century, so that the deadline cannot overflow.
  constexpr uint64_t longest_ns = uint64_t{100} * 365 * 24 * 3600 * 1'000'000'000;
  const auto deadline = Clock::now() + std::chrono::nanoseconds(std::min(timeout_ns, longest_ns));
  std::unique_lock lock(mutex_);
  return advanced_.wait_until(lock, deadline, [&] {
    if (reached(count)) return true;
    wanted_ = std::min(wanted_.load(), count);
    return reached(count);
  });
}

}  // namespace headrace::host
