#pragma once

#include <memory>

#include "headrace/mr/pool.hpp"
#include "memory/budget.hpp"
#include "memory/heaps.hpp"
#include "memory/supply.hpp"

namespace headrace::detail {

/// All of a pool. Whatever the supply has delivered is in exactly one heap, except while the thread
/// that holds it is on its way to or from the supply.
struct PoolState {
  static std::shared_ptr<PoolState> create(DeviceState& device, MemoryKind kind,
                                           std::shared_ptr<MemoryResource> upstream,
                                           const mr::PoolOptions& options);
  PoolState(std::shared_ptr<Supply> source, std::uint64_t initial_bytes);
  /// The memory goes back once the work on it has finished.
  ~PoolState();

  MemoryStats stats() const;
  /// Releases memory that is known to be idle, until `wanted` bytes have gone; returns how many
  /// did. Free memory that touches `spared` stays.
  std::uint64_t shed(std::uint64_t wanted, const std::optional<Growth>& spared = {});
  void trim();

  Heaps heaps;
  const std::shared_ptr<Supply> supply;
  const std::uint64_t initial_size;
  Budget budget;
};

/// Trims every pool of the device, since a replaced one lives on while any of its blocks does.
void trim_pools(DeviceState& device);

}  // namespace headrace::detail
