#pragma once

#include <cstdint>
#include <mutex>

#include "headrace/device.hpp"

namespace headrace::mr {

struct AllocationCounts {
  std::uint64_t current_bytes = 0;
  std::uint64_t current_count = 0;
  std::uint64_t peak_bytes = 0;
  std::uint64_t peak_count = 0;
  std::uint64_t total_bytes = 0;
  std::uint64_t total_count = 0;
};

/// Exact figures for a resource that keeps no others. Any thread may call it.
class AllocationCounter {
 public:
  void add(std::uint64_t bytes);
  void remove(std::uint64_t bytes);

  AllocationCounts counts() const;
  /// As for a resource that holds nothing but its live blocks.
  MemoryStats stats() const;

 private:
  mutable std::mutex mutex_;
  AllocationCounts counts_;
};

}  // namespace headrace::mr
