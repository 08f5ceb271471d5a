#include "stream/event_state.hpp"

#include <chrono>
#include <thread>
#include <vector>

#include "base/spin_lock.hpp"
#include "headrace/error.hpp"

namespace headrace::detail {
namespace {

// Never more than were once alive together. Keeping them spares destructors a plug-in call.
struct SpareEvents {
  explicit SpareEvents(DeviceState&) {}
  SpinLock lock;
  std::vector<hr_event*> plain;
  std::vector<hr_event*> timed;
};

}  // namespace

EventState::EventState(DeviceState& owner, bool with_timing) : device(owner), timing(with_timing) {
  const auto create = timing ? device.api.timing.event_create : device.api.required.event_create;
  if (create == nullptr) throw UnsupportedError(device.name + " cannot time events.");
  {
    auto& spares = per_device<SpareEvents>(device);
    const std::lock_guard lock(spares.lock);
    if (auto& list = timing ? spares.timed : spares.plain; !list.empty()) {
      handle_ = list.back();
      list.pop_back();
      return;
    }
  }
  device.check(call(create, device.handle(), &handle_), "create an event");
}

EventState::~EventState() {
  if (forked()) return;
  auto& spares = per_device<SpareEvents>(device);
  const std::lock_guard lock(spares.lock);
  (timing ? spares.timed : spares.plain).push_back(handle_);
}

bool EventState::done() const {
  return device.check_ready(call(device.api.required.event_query, handle_), "finish its work");
}

void EventState::synchronize(Interruptible interruptible) const {
  const Unlocked unlocked;
  // A plug-in may have to poll to keep a limit, which slows other threads' calls.
  while (!wait_for(interruptible == Interruptible::yes ? wait_slice_ns : UINT64_MAX)) {
    if (interruptible == Interruptible::yes && embedding.check_interrupt != nullptr) {
      embedding.check_interrupt();
    }
  }
}

bool EventState::wait_for(std::uint64_t limit_ns) const {
  if (const auto wait = device.api.wait.event) {
    return device.check_ready(call(wait, handle_, limit_ns), "finish its work");
  }
  // Each nap is a fraction of the time waited so far, so polling adds only that fraction.
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  while (!done()) {
    const Clock::duration waited = Clock::now() - start;
    if (waited > std::chrono::nanoseconds(wait_slice_ns)) return false;
    if (waited < std::chrono::microseconds(200)) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(waited / 16);
    }
  }
  return true;
}

}  // namespace headrace::detail
