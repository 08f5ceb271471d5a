#pragma once

#include <algorithm>
#include <bit>
#include <mutex>

#include "base/spin_lock.hpp"
#include "memory/span.hpp"

namespace headrace::detail {

/// How much a pool may hold before it gives idle memory back in order to grow.
///
/// That is a little more than the most that was ever live. Each such exchange adds some slack, so a
/// steady loop soon needs no more of them; a rising peak takes the slack away again.
class Budget {
 public:
  explicit Budget(std::uint64_t floor) : floor_(floor) {}

  void note_demand(std::uint64_t live_bytes) {
    const std::lock_guard lock(lock_);
    if (live_bytes <= peak_) return;
    slack_ -= std::min(slack_, 4 * (live_bytes - peak_));
    peak_ = live_bytes;
  }

  void note_exchange() {
    const std::lock_guard lock(lock_);
    slack_ += std::max(peak_, floor_) / 128;
  }

  /// The pool was trimmed: the past says no more about the future.
  void reset() {
    const std::lock_guard lock(lock_);
    peak_ = slack_ = 0;
  }

  std::uint64_t limit() const {
    const std::lock_guard lock(lock_);
    return std::max(floor_, peak_ + peak_ / 32) + slack_;
  }

  /// One live byte holds its whole extent, so extents stay small beside the pool.
  std::uint64_t extent_bytes() const {
    const std::lock_guard lock(lock_);
    return std::clamp(std::bit_floor(std::max(peak_, floor_) / 16), 2 * mebibyte, 32 * mebibyte);
  }

 private:
  const std::uint64_t floor_;
  mutable SpinLock lock_;
  std::uint64_t peak_ = 0;
  std::uint64_t slack_ = 0;
};

}  // namespace headrace::detail
