#pragma once

#include <atomic>

#include "headrace/mr/adaptor.hpp"

namespace headrace::mr {

/// Refuses a request that would take its live bytes past a limit. Each block counts as a multiple
/// of 256 bytes.
class LimitingResourceAdaptor final : public ResourceAdaptor {
 public:
  LimitingResourceAdaptor(const std::shared_ptr<MemoryResource>& upstream, std::uint64_t limit)
      : ResourceAdaptor(upstream), limit_(limit) {}

  Block allocate(std::size_t bytes, const Stream& stream) override;
  void deallocate(const Block& block, const Stream& stream) noexcept override;

  std::uint64_t allocated_bytes() const { return allocated_; }
  std::uint64_t limit() const { return limit_; }

 private:
  bool admit(std::uint64_t bytes);

  const std::uint64_t limit_;
  std::atomic<std::uint64_t> allocated_{0};
  std::atomic<std::uint64_t> count_{0};
};

}  // namespace headrace::mr
