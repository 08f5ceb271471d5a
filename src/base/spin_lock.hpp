#pragma once

#include <sched.h>

#include <atomic>

namespace headrace::detail {

/// Guards a few instructions of bookkeeping, at half the cost of a mutex. Like every lock of the
/// core, it is never held across a plug-in call or while user code runs.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
        for (int spins = 0; held_.load(std::memory_order_relaxed); ++spins) {
          if (spins > 200) sched_yield();
        }
      }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace headrace::detail
