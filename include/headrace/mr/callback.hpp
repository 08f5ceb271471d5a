#pragma once

#include <functional>
#include <string>

#include "headrace/memory_resource.hpp"
#include "headrace/mr/counter.hpp"

namespace headrace::mr {

/// Gets addresses from two functions, which keep MemoryResource's order on the stream.
class CallbackMemoryResource final : public MemoryResource {
 public:
  /// Returns an address that is a multiple of 16, and best of 256; 0 means out of memory.
  using Allocate = std::function<std::uint64_t(std::size_t bytes, const Stream&)>;
  /// Must not throw.
  using Deallocate = std::function<void(std::uint64_t address, std::size_t bytes, const Stream&)>;

  /// Errors call `allocate` by `name`.
  CallbackMemoryResource(const Device& device, MemoryKind kind, Allocate allocate,
                         Deallocate deallocate, std::string name = "The allocation callback");

  Block allocate(std::size_t bytes, const Stream& stream) override;
  void deallocate(const Block& block, const Stream& stream) noexcept override;
  std::optional<MemoryStats> stats() const override { return counter_.stats(); }

 private:
  const Allocate allocate_;
  const Deallocate deallocate_;
  const std::string name_;
  AllocationCounter counter_;
};

}  // namespace headrace::mr
