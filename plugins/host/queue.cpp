#include "host/queue.hpp"

#include "host/thread.hpp"

namespace headrace::host {
namespace {

constexpr uint64_t capacity = 32768;
// A thread that goes to sleep gives back the room for any more entries than this.
constexpr size_t idle_capacity = 512;

void shrink(std::vector<Task>& empty) {
  if (empty.capacity() > idle_capacity) std::vector<Task>().swap(empty);
}

}  // namespace

uint64_t Queue::push(Task task) {
  const uint64_t before = pushed_.load(std::memory_order_relaxed);
  if (before >= capacity && !timeline_.reached(before - capacity + 1)) {
    // Waiting for room for many spares the next calls a sleep each.
    timeline_.wait(before - capacity + capacity / 8);
  }

  auto lock = lock_eagerly(mutex_);
  if (!started_) {
    start_thread("headrace-stream", [self = shared_from_this()] { self->serve(); });
    started_ = true;
  }
  waiting_.push_back(std::move(task));
  const uint64_t count = pushed_.load(std::memory_order_relaxed) + 1;
  pushed_.store(count, std::memory_order_release);
  lock.unlock();
  arrived_.notify_one();
  return count;
}

void Queue::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  arrived_.notify_one();
}

void Queue::serve() {
  for (std::vector<Task> batch; take(batch); batch.clear()) {
    for (Task& task : batch) {
      task.consume();
      timeline_.advance();
    }
  }
}

bool Queue::take(std::vector<Task>& batch) {
  spin_until([&] { return !idle(); });
  auto lock = lock_eagerly(mutex_);
  if (waiting_.empty()) {
    shrink(batch);
    shrink(waiting_);
    arrived_.wait(lock, [&] { return !waiting_.empty() || closed_; });
  }
  batch.swap(waiting_);
  return !batch.empty();
}

}  // namespace headrace::host
