#include "host/thread.hpp"

#include <pthread.h>

#include <cfenv>
#include <csignal>
#include <string>
#include <system_error>
#include <thread>

#include "common/core.hpp"
#include "common/failure.hpp"

namespace headrace::host {
namespace {

// A new thread inherits its creator's mask, which leaves no moment in which it could take a signal.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT}) {
      sigdelset(&blocked, fault);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, &previous_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

 private:
  sigset_t previous_;
};

}  // namespace

void start_thread(const char* name, std::function<void()> body) {
  const BlockedSignals blocked;
  try {
    std::thread([name, body = std::move(body)] {
      pthread_setname_np(pthread_self(), name);
      std::fesetenv(FE_DFL_ENV);
      body();
    }).detach();
  } catch (const std::system_error& error) {
    throw plugin::Failure(HR_FAILED,
                          "the host device could not start a thread: " + error.code().message() +
                              ". Use fewer streams, or raise the limit on threads (ulimit -u).");
  }
}

Clock::duration spin_time() {
  static const std::chrono::microseconds time(plugin::core().cpu_count() > 1 ? 25 : 0);
  return time;
}

}  // namespace headrace::host
