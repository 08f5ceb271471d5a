#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace headrace::detail {

/// Clean-up that a destructor could not do at once, with the bytes that it would free.
class Backlog {
 public:
  using Task = std::function<void()>;

  void add(std::uint64_t bytes, Task task) {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    bytes_ += bytes;
  }

  std::vector<Task> take() {
    const std::lock_guard lock(mutex_);
    bytes_ = 0;
    return std::exchange(tasks_, {});
  }

  void run() {
    for (const Task& task : take()) task();
  }

  std::uint64_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

 private:
  std::mutex mutex_;
  std::vector<Task> tasks_;
  std::atomic<std::uint64_t> bytes_{0};
};

}  // namespace headrace::detail
