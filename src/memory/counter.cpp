#include "headrace/mr/counter.hpp"

#include <algorithm>

#include "device/call.hpp"

namespace headrace::mr {

void AllocationCounter::add(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  counts_.peak_bytes = std::max(counts_.peak_bytes, counts_.current_bytes += bytes);
  counts_.peak_count = std::max(counts_.peak_count, ++counts_.current_count);
  counts_.total_bytes += bytes;
  ++counts_.total_count;
}

void AllocationCounter::remove(std::uint64_t bytes) {
  if (detail::forked()) return;
  const std::lock_guard lock(mutex_);
  counts_.current_bytes -= bytes;
  --counts_.current_count;
}

AllocationCounts AllocationCounter::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

MemoryStats AllocationCounter::stats() const {
  const AllocationCounts now = counts();
  return {.live_bytes = now.current_bytes,
          .peak_bytes = now.peak_bytes,
          .reserved_bytes = now.current_bytes,
          .live_count = now.current_count};
}

}  // namespace headrace::mr
