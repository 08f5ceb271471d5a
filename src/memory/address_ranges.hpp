#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "device/device_state.hpp"
#include "memory/arena.hpp"

namespace headrace::detail {

/// New memory for an arena.
struct Growth {
  std::uint64_t bytes;
  std::optional<Position> at = {};  ///< Beside free memory, which makes up the rest of a request.
};

/// A pool's virtual memory: reserved addresses, and the extents mapped into them. Each size class
/// has one range, and more only if that one has no gap large enough. An empty range is released.
class AddressRanges {
 public:
  /// The pool will never hold more than `most` bytes.
  AddressRanges(DeviceState& device, std::uint64_t most, std::atomic<std::uint64_t>& numbers);
  AddressRanges(const AddressRanges&) = delete;
  AddressRanges& operator=(const AddressRanges&) = delete;
  /// No queued work may use the memory any more.
  ~AddressRanges();

  /// The least to map so that, with the free memory at `edges`, there are `size` bytes in a row.
  Growth plan(std::uint64_t size, const std::vector<FreeEdge>& edges) const;
  /// Maps elsewhere if the planned place has been taken. Empty if there are no addresses left.
  std::optional<Span> map(const Growth& growth, SizeClass size_class, std::uint64_t extent_bytes);
  /// The whole extents at the start of the span, up to the first that reaches `wanted` bytes.
  Span extents_within(const Span& span, std::uint64_t wanted) const;
  /// The span is whole extents, which no queued work uses.
  void unmap(const Span& span);

 private:
  struct Extent {
    std::uint64_t size;
    std::uint64_t handle;
  };
  // Addresses that are being mapped or unmapped are in neither map.
  struct Range : Region {
    SizeClass size_class;
    std::map<std::uint64_t, Extent> extents = {};      // By offset.
    std::map<std::uint64_t, std::uint64_t> gaps = {};  // From offset to size; no two touch.
  };

  std::optional<Span> claim(const Growth& growth, SizeClass size_class);
  std::optional<Span> reserve(std::uint64_t bytes, SizeClass size_class);
  std::uint64_t gap_beside(const FreeEdge& edge) const;

  DeviceState& device_;
  const std::uint64_t page_;
  const std::uint64_t usual_size_;
  std::atomic<std::uint64_t>& numbers_;
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Range> ranges_;  // By number.
};

}  // namespace headrace::detail
