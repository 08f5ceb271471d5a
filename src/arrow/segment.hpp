// The ways in which one buffer on the device is made from a producer's buffer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>

#include "arrow/bitmap.hpp"
#include "headrace/dtype.hpp"

namespace headrace::detail {

struct ZeroRun {
  std::size_t size;
};

struct ByteRun {
  const std::byte* bytes;
  std::size_t size;
};

/// `count` offsets, at least one, which are made to start at 0. They must not decrease.
struct OffsetRun {
  const std::byte* bytes;
  std::size_t count;
  std::size_t width;

  std::int64_t operator[](std::size_t index) const;
};

/// Indices into a dictionary of `limit` rows. Those of nulls may be anything.
struct IndexRun {
  const std::byte* bytes;
  std::size_t count;
  DType dtype;
  std::uint64_t limit;
  BitRun validity;  ///< Has no bytes if there are no nulls.
};

using Segment = std::variant<ZeroRun, ByteRun, BitRun, OffsetRun, IndexRun>;

std::size_t size_of(const Segment& segment);

/// Writes `size` of the segment's bytes, from `begin` on; both are whole elements. Returns false if
/// they break the segment's rule. Checking here costs no pass of its own over the host's memory.
bool write_part(const Segment& segment, std::size_t begin, std::size_t size, std::byte* out);

/// Says how the segment breaks its rule.
std::string describe_fault(const Segment& segment);

}  // namespace headrace::detail
