#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "headrace/mr/adaptor.hpp"

namespace headrace::mr {

struct TrackedBlock {
  std::uint64_t address;
  std::uint64_t size;
  std::uint64_t number;  ///< How many blocks the adaptor had served before.
  std::string origin;    ///< Where it was allocated; perhaps several lines.
};

/// The calling thread's native stack, the innermost frame first.
std::string native_stack();

/// Remembers which blocks are live, and where each was allocated.
class TrackingResourceAdaptor final : public ResourceAdaptor {
 public:
  /// `locate` runs at each allocation, on the allocating thread. It may be null.
  explicit TrackingResourceAdaptor(const std::shared_ptr<MemoryResource>& upstream,
                                   std::function<std::string()> locate = native_stack)
      : ResourceAdaptor(upstream), locate_(std::move(locate)) {}

  Block allocate(std::size_t bytes, const Stream& stream) override;
  void deallocate(const Block& block, const Stream& stream) noexcept override;

  std::uint64_t allocated_bytes() const;
  /// The oldest first.
  std::vector<TrackedBlock> outstanding() const;
  /// The same for people to read; empty if nothing is live.
  std::string report() const;

 private:
  const std::function<std::string()> locate_;
  mutable std::mutex mutex_;
  std::map<std::uint64_t, TrackedBlock> live_;
  std::uint64_t bytes_ = 0;
  std::uint64_t served_ = 0;
};

}  // namespace headrace::mr
