// A first-in, first-out queue of tasks with a thread of its own.
#pragma once

#include <vector>

#include "host/task.hpp"
#include "host/timeline.hpp"

namespace headrace::host {

// Made with std::make_shared: its thread, which starts with the first task, shares ownership.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  // Returns the task's count on the timeline. Waits while the queue is full.
  uint64_t push(Task task);
  // The thread ends once the queue is empty.
  void close();

  bool idle() const { return timeline_.reached(pushed_.load()); }
  bool wait_for(uint64_t count, uint64_t timeout_ns = forever) {
    return timeline_.wait(count, timeout_ns);
  }
  // These two cover all that has been pushed so far.
  bool drain(uint64_t timeout_ns = forever) { return wait_for(pushed_.load(), timeout_ns); }
  Mark mark() { return {{shared_from_this(), &timeline_}, pushed_.load()}; }

  bool owns(const Mark& mark) const { return mark.timeline.get() == &timeline_; }

 private:
  void serve();
  bool take(std::vector<Task>& batch);

  Timeline timeline_;
  alignas(64) std::mutex mutex_;
  std::atomic<uint64_t> pushed_ = 0;  // Written under the lock.
  std::vector<Task> waiting_;
  std::condition_variable arrived_;
  bool started_ = false;
  bool closed_ = false;
};

}  // namespace headrace::host
