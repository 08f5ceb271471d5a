#pragma once

#include <mutex>

#include "base/embedding.hpp"

namespace headrace::detail {

/// A mutex that may be held across a plug-in call. A thread that has to wait for it gives up the
/// interpreter's lock meanwhile, so the holder can always take that one back.
class LongMutex {
 public:
  void lock() {
    if (mutex_.try_lock()) return;
    const Unlocked unlocked;
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

}  // namespace headrace::detail
