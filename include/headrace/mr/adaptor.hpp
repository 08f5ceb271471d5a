#pragma once

#include <memory>

#include "headrace/memory_resource.hpp"

namespace headrace::mr {

/// A resource that passes everything to another. Derive from it, and override what you need.
class ResourceAdaptor : public MemoryResource {
 public:
  explicit ResourceAdaptor(const std::shared_ptr<MemoryResource>& upstream);

  Block allocate(std::size_t bytes, const Stream& stream) override {
    return upstream_->allocate(bytes, stream);
  }
  void deallocate(const Block& block, const Stream& stream) noexcept override {
    upstream_->deallocate(block, stream);
  }
  std::optional<MemoryStats> stats() const override { return upstream_->stats(); }
  void trim() override { upstream_->trim(); }

  const std::shared_ptr<MemoryResource>& upstream() const { return upstream_; }

 private:
  std::shared_ptr<MemoryResource> upstream_;
};

}  // namespace headrace::mr
