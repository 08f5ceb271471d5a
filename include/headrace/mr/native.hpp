#pragma once

#include "headrace/mr/direct.hpp"

namespace headrace::mr {

/// The back end's own stream-ordered allocator, or its plain one if it has no other.
class NativeMemoryResource final : public DirectMemoryResource {
 public:
  /// The allocator keeps up to `release_threshold` idle bytes. A device has only one, so the
  /// resource that was made last decides.
  explicit NativeMemoryResource(const Device& device, std::uint64_t initial_size = 0,
                                std::uint64_t release_threshold = UINT64_MAX);
  ~NativeMemoryResource() override;

  Block allocate(std::size_t bytes, const Stream& stream) override;
  void deallocate(const Block& block, const Stream& stream) noexcept override;
  void trim() override;

 private:
  const bool native_;
};

}  // namespace headrace::mr
