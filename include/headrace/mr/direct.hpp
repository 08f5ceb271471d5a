#pragma once

#include "headrace/memory_resource.hpp"
#include "headrace/mr/counter.hpp"

namespace headrace::mr {

/// Asks the driver for each block, and gives it back once its stream has finished with it.
class DirectMemoryResource : public MemoryResource {
 public:
  explicit DirectMemoryResource(const Device& device, MemoryKind kind = MemoryKind::device);

  Block allocate(std::size_t bytes, const Stream& stream) override;
  void deallocate(const Block& block, const Stream& stream) noexcept override;
  std::optional<MemoryStats> stats() const override { return counter_.stats(); }
  void trim() override;

 protected:
  AllocationCounter counter_;
};

}  // namespace headrace::mr
