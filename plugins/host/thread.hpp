// Starting the device's threads, and the short spins that spare them a sleep.
#pragma once

#include <chrono>
#include <functional>
#include <mutex>

namespace headrace::host {

using Clock = std::chrono::steady_clock;

// The thread is detached, takes no asynchronous signal and starts with the default floating-point
// environment. It may outlive main(), so it must use nothing that is destroyed at exit.
void start_thread(const char* name, std::function<void()> body);

// About what a sleep and a wake-up cost, and nothing if the process has one CPU.
Clock::duration spin_time();

inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  __asm__ volatile("yield");
#endif
}

// Whether `ready` came true within the spin time.
template <class Ready>
bool spin_until(Ready ready) {
  if (ready()) return true;
  for (const auto deadline = Clock::now() + spin_time(); Clock::now() < deadline;) {
    relax();
    if (ready()) return true;
  }
  return false;
}

// For a mutex that is held only for moments, where sleeping would cost far more than the wait.
inline std::unique_lock<std::mutex> lock_eagerly(std::mutex& mutex) {
  for (int attempt = 0; attempt < 64; ++attempt) {
    if (mutex.try_lock()) return {mutex, std::adopt_lock};
    relax();
  }
  return std::unique_lock(mutex);
}

}  // namespace headrace::host
