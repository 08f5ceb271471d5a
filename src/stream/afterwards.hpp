#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <vector>

#include "base/backlog.hpp"
#include "stream/stream_state.hpp"

namespace headrace::detail {

/// Clean-up that must follow work which is still queued on one device. Destructors leave it here
/// rather than wait, and later calls run what has become due. A task must not throw.
class Afterwards {
 public:
  explicit Afterwards(DeviceState& device) : device_(device) {}
  static Afterwards& of(DeviceState& device) { return per_device<Afterwards>(device); }

  /// Runs `task`, which frees `bytes`, once all the stamps are done: perhaps at once.
  void add(std::vector<Stamp> stamps, std::uint64_t bytes, Backlog::Task task) noexcept;
  /// Leaves `task` to a later call, from a thread that may not run it.
  void defer(Backlog::Task task) noexcept { enqueue({{}, 0, std::move(task)}); }
  /// Runs `task` after the next wait for the whole device: for work on streams that are unknown.
  void set_aside(std::uint64_t bytes, Backlog::Task task) noexcept;

  /// Runs the tasks that are due. Never waits.
  void collect() {
    if (count_.load(std::memory_order_relaxed) != 0) run_due();
  }
  /// As collect; then, while too many bytes are held, waits for the oldest.
  void collect_and_bound() {
    if (count_.load(std::memory_order_relaxed) != 0 || aside_.bytes() > max_aside_bytes) bound();
  }
  /// Waits for every stream of the device, and runs all clean-up that was left until then.
  void synchronize_device();

 private:
  static constexpr std::uint64_t max_held_bytes = 128 << 20;
  static constexpr std::uint64_t max_aside_bytes = 512 << 20;

  struct Entry {
    std::vector<Stamp> stamps;
    std::uint64_t bytes;
    Backlog::Task task;
  };

  void enqueue(Entry entry);
  void run_due();
  void bound();

  DeviceState& device_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // The oldest first.
  std::uint64_t bytes_ = 0;
  std::atomic<std::size_t> count_{0};
  Backlog aside_;
};

}  // namespace headrace::detail
