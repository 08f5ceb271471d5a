#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "headrace/memory_resource.hpp"

namespace headrace::detail {
struct PoolState;
}

namespace headrace::mr {

/// How a pool grows.
enum class Backing : std::uint8_t {
  virtual_memory,  ///< By mapping extents side by side, so that free space merges.
  slab             ///< By plain allocations, which every kind of IPC and RDMA accepts.
};

/// "virtual" or "slab".
std::string_view name_of(Backing backing);
Backing parse_backing(std::string_view name);

struct PoolOptions {
  std::uint64_t initial_size = 0;
  std::optional<std::uint64_t> maximum_size = {};
  /// If left out: virtual memory where that is possible, else slabs.
  std::optional<Backing> backing = {};
};

/// The default resource. Memory that a stream has freed serves that stream again in constant time,
/// without a call to the driver, and other streams once it is idle or they have waited for it.
class PoolMemoryResource final : public MemoryResource {
 public:
  explicit PoolMemoryResource(const Device& device, MemoryKind kind = MemoryKind::device,
                              const PoolOptions& options = {});
  /// Takes its slabs from `upstream`.
  explicit PoolMemoryResource(const std::shared_ptr<MemoryResource>& upstream,
                              const PoolOptions& options = {});

  Block allocate(std::size_t bytes, const Stream& stream) override;
  void deallocate(const Block& block, const Stream& stream) noexcept override;
  std::optional<MemoryStats> stats() const override;
  void trim() override;

  Backing backing() const;
  /// Null if it asks the driver itself.
  const std::shared_ptr<MemoryResource>& upstream() const;
  /// The most that it has held at once.
  std::uint64_t peak_reserved_bytes() const;

 private:
  std::shared_ptr<detail::PoolState> state_;
};

}  // namespace headrace::mr
