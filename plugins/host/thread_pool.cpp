#include "host/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>

#include "common/core.hpp"
#include "host/immortal.hpp"
#include "host/thread.hpp"

namespace headrace::host {
namespace {

// Lives on its caller's stack.
struct Loop {
  RangeBody body;
  uint64_t count;
  uint64_t grain;
  Loop* later = nullptr;
  std::atomic<uint32_t> helpers = 0;  // Rises only while the loop is listed, under the pool's lock.
  alignas(64) std::atomic<uint64_t> next = 0;

  void work() {
    for (uint64_t first; (first = next.fetch_add(grain, std::memory_order_relaxed)) < count;) {
      body.run(body.context, first, std::min(first + grain, count));
    }
  }
};

class Pool {
 public:
  void run(Loop& loop) {
    offer(loop);
    loop.work();
    withdraw(loop, lock_eagerly(mutex_));
    const auto alone = [&] { return loop.helpers.load(std::memory_order_acquire) == 0; };
    if (spin_until(alone)) return;
    std::unique_lock lock(mutex_);
    helper_left_.wait(lock, alone);
  }

 private:
  void offer(Loop& loop) {
    const uint64_t wanted = std::min<uint64_t>(pool_width() - 1, (loop.count - 1) / loop.grain);
    {
      const auto lock = lock_eagerly(mutex_);
      grow_to(wanted);
      Loop** end = &loops_;
      while (*end) end = &(*end)->later;
      *end = &loop;
      has_loops_.store(true, std::memory_order_relaxed);
    }
    if (wanted + 1 == pool_width()) return offered_.notify_all();
    for (uint64_t i = 0; i < wanted; ++i) offered_.notify_one();
  }

  void withdraw(const Loop& loop, const std::unique_lock<std::mutex>& /*held*/) {
    Loop** link = &loops_;
    while (*link && *link != &loop) link = &(*link)->later;
    if (*link) *link = loop.later;
    has_loops_.store(loops_ != nullptr, std::memory_order_relaxed);
  }

  void grow_to(uint64_t workers) {
    try {
      for (; workers_ < workers; ++workers_) start_thread("headrace-pool", [this] { serve(); });
    } catch (const std::exception&) {
      // With fewer workers a loop only takes longer.
    }
  }

  void serve() {
    for (;;) {
      spin_until([&] { return has_loops_.load(std::memory_order_relaxed); });
      auto lock = lock_eagerly(mutex_);
      offered_.wait(lock, [&] { return loops_ != nullptr; });
      Loop& loop = *loops_;
      loop.helpers.fetch_add(1, std::memory_order_relaxed);
      lock.unlock();
      loop.work();
      lock = lock_eagerly(mutex_);
      withdraw(loop, lock);
      // The loop may be gone as soon as the count is 0.
      if (loop.helpers.fetch_sub(1, std::memory_order_release) == 1) helper_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable offered_;
  std::condition_variable helper_left_;
  Loop* loops_ = nullptr;  // Those with ranges left, oldest first.
  uint64_t workers_ = 0;
  std::atomic<bool> has_loops_ = false;
};

}  // namespace

uint32_t pool_width() {
  static const uint32_t width = std::max(plugin::core().cpu_count(), 1U);
  return width;
}

void run_on_pool(uint64_t count, uint64_t grain, RangeBody body) noexcept {
  if (pool_width() == 1) return body.run(body.context, 0, count);
  static Immortal<Pool> pool;
  Loop loop{body, count, grain};
  pool->run(loop);
}

}  // namespace headrace::host
