#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "headrace/device.hpp"

namespace headrace::mr {

/// Signed, since a block may be freed under other counts than those that saw it allocated.
struct AllocationCounts {
  std::int64_t current_bytes = 0;
  std::int64_t current_count = 0;
  std::int64_t peak_bytes = 0;
  std::int64_t peak_count = 0;
  std::int64_t total_bytes = 0;
  std::int64_t total_count = 0;
};

/// Exact figures for a resource. Any thread may call it.
class AllocationCounter {
 public:
  void add(std::uint64_t bytes);
  void remove(std::uint64_t bytes);

  /// Since the last push that has not been popped.
  AllocationCounts counts() const;
  /// Starts counts from zero, and returns those that it has put aside.
  AllocationCounts push();
  /// Returns the counts since the last push, and adds them to those from before it.
  AllocationCounts pop();

  /// Since the beginning, as for a resource that holds nothing but its live blocks.
  MemoryStats stats() const;

 private:
  mutable std::mutex mutex_;
  std::vector<AllocationCounts> stack_{1};
};

}  // namespace headrace::mr
