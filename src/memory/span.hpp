// How a pool names its memory.
#pragma once

#include <compare>
#include <cstdint>

#include "headrace/plugin.h"

namespace headrace::detail {

inline constexpr std::uint64_t block_alignment = 256;
inline constexpr std::uint64_t mebibyte = 1 << 20;
/// No device has this much, and sums of such sizes cannot overflow.
inline constexpr std::uint64_t max_block_bytes = std::uint64_t{1} << 47;

constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

/// Small blocks are kept apart, so that one which lives long does not split the large ones' space.
enum class SizeClass : bool { small, large };

constexpr SizeClass class_of(std::uint64_t bytes) {
  return bytes < mebibyte ? SizeClass::small : SizeClass::large;
}

/// One slab or one reserved range of addresses. No block lies in two, even if they are adjacent.
struct Region {
  hr_location start;
  std::uint64_t size;
  std::uint64_t number;  ///< Never used again in its pool.
};

struct Position {
  std::uint64_t region;  ///< Its number.
  std::uint64_t offset;
  auto operator<=>(const Position&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Span {
  const Region* region = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  Position begin() const { return {region->number, offset}; }
  Position end() const { return {region->number, offset + size}; }
};

}  // namespace headrace::detail
