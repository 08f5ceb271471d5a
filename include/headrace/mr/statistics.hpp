#pragma once

#include "headrace/mr/adaptor.hpp"
#include "headrace/mr/counter.hpp"

namespace headrace::mr {

/// Counts exactly what passes through it. Several may share a counter.
class StatisticsResourceAdaptor final : public ResourceAdaptor {
 public:
  explicit StatisticsResourceAdaptor(
      const std::shared_ptr<MemoryResource>& upstream,
      std::shared_ptr<AllocationCounter> counter = std::make_shared<AllocationCounter>())
      : ResourceAdaptor(upstream), counter_(std::move(counter)) {}

  Block allocate(std::size_t bytes, const Stream& stream) override;
  void deallocate(const Block& block, const Stream& stream) noexcept override;
  /// The live figures are its own; the others are the upstream's, if that keeps any.
  std::optional<MemoryStats> stats() const override;

  AllocationCounter& counter() const { return *counter_; }

 private:
  const std::shared_ptr<AllocationCounter> counter_;
};

}  // namespace headrace::mr
