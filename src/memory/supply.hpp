#pragma once

#include <memory>

#include "headrace/memory_resource.hpp"
#include "memory/address_ranges.hpp"

namespace headrace::detail {

/// Where a pool's memory comes from and goes back to, within its cap.
class Supply {
 public:
  struct Delivery {
    Span span;
    bool idle;  ///< Otherwise it is ready only on the stream that asked.
  };

  /// Slabs come from `source`, or from the driver if that is null.
  Supply(DeviceState& owner, MemoryKind memory, std::shared_ptr<MemoryResource> source,
         std::optional<std::uint64_t> maximum, bool use_virtual_memory);
  Supply(const Supply&) = delete;
  Supply& operator=(const Supply&) = delete;
  /// No queued work may use the memory any more.
  ~Supply();

  bool maps() const { return ranges_.has_value(); }
  std::uint64_t reserved() const { return reserved_; }
  std::uint64_t peak_reserved() const { return peak_reserved_; }
  /// What the pool could hold at best: its cap, or all of the device.
  std::uint64_t most() const;
  /// Whether another thread is adding or releasing memory now.
  bool changing() const { return changing_ != 0; }

  /// How to grow for `size` bytes, given the free edges of the arena that needs them.
  Growth plan(std::uint64_t size, const std::vector<FreeEdge>& edges) const;
  /// Empty if that would pass the cap. Throws what the driver or the upstream does.
  std::optional<Delivery> add(const Growth& growth, SizeClass size_class,
                              std::uint64_t extent_bytes, const Stream& stream);
  /// Likewise, but a slab of just that size, for when a whole page is too much.
  std::optional<Delivery> add_exactly(std::uint64_t size, const Stream& stream);

  /// The part of an unused span that can be released, of about `wanted` bytes; perhaps empty.
  Span releasable(const Span& span, std::uint64_t wanted) const;
  /// No queued work uses the span, which `releasable` returned. A slab may only be queued for
  /// DeviceState::run_slow_frees.
  void release(const Span& span);

  DeviceState& device;
  const MemoryKind kind;
  const std::shared_ptr<MemoryResource> upstream;
  const std::optional<std::uint64_t> cap;

 private:
  struct Slab : Region {
    Block block;
  };

  template <class Obtain>
  std::optional<Delivery> within_cap(std::uint64_t bytes, Obtain obtain);
  Delivery add_slab(std::uint64_t bytes, const Stream& stream);
  void free_slab(const Block& block);
  void require_free_memory(std::uint64_t bytes) const;

  std::atomic<std::uint64_t> numbers_{0};
  std::atomic<std::uint64_t> reserved_{0};
  std::atomic<std::uint64_t> peak_reserved_{0};
  std::atomic<std::uint32_t> changing_{0};
  std::optional<AddressRanges> ranges_;
  mutable std::mutex mutex_;
  std::uint64_t promised_ = 0;           // Reserved, or being obtained.
  std::map<std::uint64_t, Slab> slabs_;  // By number.
};

}  // namespace headrace::detail
