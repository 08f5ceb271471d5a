// How much memory objects hold. Nothing here waits, allocates on a device or changes an object.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "headrace/array.hpp"

namespace headrace {

class Graph;

namespace arrow {
class Batch;
class Column;
class Table;
}  // namespace arrow

/// DLPack's (type, id); empty for a device that DLPack has no name for.
using DeviceKey = std::optional<std::pair<std::int32_t, std::int32_t>>;

/// Tells a live block from the others of its device.
struct BlockId {
  enum class Form : std::uint8_t {
    address,  ///< Of the lowest byte known to be in the block. Overlapping blocks share bytes.
    token     ///< Any number.
  };
  Form form;
  std::uint64_t value;
  auto operator<=>(const BlockId&) const = default;
};

/// The part of one block of memory that an object reaches. All sizes are in bytes.
struct MemoryRegion {
  std::string kind;  ///< "device", "managed", "pinned", "host", or any other.
  DeviceKey device = {};
  std::uint64_t logical = 0;                    ///< What a dense copy would take.
  std::uint64_t span = 0;                       ///< From the lowest to the highest byte reached.
  std::optional<std::uint64_t> allocated = {};  ///< The whole block, if that is known.
  std::optional<BlockId> allocation = {};       ///< Without one, it shares its block with none.
  std::uint64_t at_least = 0;  ///< A block of unknown size counts as this, if it exceeds the span.
};

struct Footprint {
  std::uint64_t logical = 0;    ///< Summed over the regions.
  std::uint64_t span = 0;       ///< Likewise.
  std::uint64_t allocated = 0;  ///< Each block once.
  /// `allocated`, split in two ways. Neither has an entry for 0 bytes.
  std::map<std::string, std::uint64_t, std::less<>> by_kind;
  std::map<DeviceKey, std::uint64_t> by_device;
  bool exact = true;  ///< False if the size of some block is unknown.
};

std::vector<MemoryRegion> regions_of(const Buffer& buffer);
std::vector<MemoryRegion> regions_of(const Array& array);
std::vector<MemoryRegion> regions_of(const arrow::Column& column);
std::vector<MemoryRegion> regions_of(const arrow::Batch& batch);
std::vector<MemoryRegion> regions_of(const arrow::Table& table);
/// One for each block that its commands use.
std::vector<MemoryRegion> regions_of(const Graph& graph);

/// Adds up regions whose blocks are all still alive. A block of unknown size that lies inside one
/// of Headrace's own counts as that. An OverflowError if a sum passes 2**64.
Footprint total(std::span<const MemoryRegion> regions);

/// Takes any type for which argument-dependent look-up finds a regions_of.
template <class T>
Footprint getsizeof(const T& object) {
  return total(regions_of(object));
}

/// The range must hold its objects, since a dead block's identity may pass to a new one.
template <std::ranges::forward_range Objects>
requires std::is_lvalue_reference_v<std::ranges::range_reference_t<const Objects>> Footprint
getsizeof_all(const Objects& objects) {
  std::vector<MemoryRegion> all;
  for (const auto& object : objects) {
    for (MemoryRegion& region : regions_of(object)) all.push_back(std::move(region));
  }
  return total(all);
}

}  // namespace headrace
