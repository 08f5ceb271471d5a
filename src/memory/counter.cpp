#include "headrace/mr/counter.hpp"

#include <algorithm>

#include "device/call.hpp"
#include "headrace/error.hpp"

namespace headrace::mr {
namespace {

void append(AllocationCounts& counts, const AllocationCounts& later) {
  counts.peak_bytes = std::max(counts.peak_bytes, counts.current_bytes + later.peak_bytes);
  counts.peak_count = std::max(counts.peak_count, counts.current_count + later.peak_count);
  counts.current_bytes += later.current_bytes;
  counts.current_count += later.current_count;
  counts.total_bytes += later.total_bytes;
  counts.total_count += later.total_count;
}

}  // namespace

void AllocationCounter::add(std::uint64_t bytes) {
  const auto size = static_cast<std::int64_t>(bytes);
  const std::lock_guard lock(mutex_);
  append(stack_.back(), {size, 1, size, 1, size, 1});
}

void AllocationCounter::remove(std::uint64_t bytes) {
  if (detail::forked()) return;
  const std::lock_guard lock(mutex_);
  append(stack_.back(), {-static_cast<std::int64_t>(bytes), -1});
}

AllocationCounts AllocationCounter::counts() const {
  const std::lock_guard lock(mutex_);
  return stack_.back();
}

AllocationCounts AllocationCounter::push() {
  const std::lock_guard lock(mutex_);
  const AllocationCounts outer = stack_.back();
  stack_.emplace_back();
  return outer;
}

AllocationCounts AllocationCounter::pop() {
  const std::lock_guard lock(mutex_);
  if (stack_.size() == 1) throw IndexError("There are no counters to pop. Push some first.");
  const AllocationCounts inner = stack_.back();
  stack_.pop_back();
  append(stack_.back(), inner);
  return inner;
}

MemoryStats AllocationCounter::stats() const {
  AllocationCounts all;
  const std::lock_guard lock(mutex_);
  for (const AllocationCounts& counts : stack_) append(all, counts);
  return {.live_bytes = static_cast<std::uint64_t>(all.current_bytes),
          .peak_bytes = static_cast<std::uint64_t>(all.peak_bytes),
          .reserved_bytes = static_cast<std::uint64_t>(all.current_bytes),
          .live_count = static_cast<std::uint64_t>(all.current_count)};
}

}  // namespace headrace::mr
