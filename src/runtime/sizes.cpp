// Adding up regions, so that each byte of a block counts once.
#include "headrace/sizes.hpp"

#include <algorithm>
#include <tuple>

#include "headrace/error.hpp"
#include "runtime/regions.hpp"

namespace headrace {
namespace {

std::uint64_t sum(std::uint64_t a, std::uint64_t b) {
  if (b > UINT64_MAX - a) {
    throw OverflowError(
        "Cannot add up the sizes: they reach past 2**64 bytes. Check the regions that the objects "
        "report.");
  }
  return a + b;
}

// What one region says of its block. Claims can overlap only within a group: an address space, or
// a token, whose block is taken to start at 0.
struct Claim {
  std::pair<DeviceKey, std::optional<std::uint64_t>> group;
  std::uint64_t begin;
  std::uint64_t end;
  bool known;
  std::string kind;
  DeviceKey device;

  // Shared bytes go to the first claim on them, so the best informed leads. "host" is what a
  // library calls any memory that the CPU reaches.
  auto rank() const { return std::tuple(group, begin, !known, UINT64_MAX - end, kind == "host"); }
};

std::uint64_t counted_bytes(const MemoryRegion& region) {
  return region.allocated.value_or(std::max(region.span, region.at_least));
}

Claim claim_of(const MemoryRegion& region) {
  const auto [form, value] = *region.allocation;
  const std::uint64_t bytes = counted_bytes(region);
  const bool known = region.allocated.has_value();
  if (form == BlockId::Form::token)
    return {{region.device, value}, 0, bytes, known, region.kind, region.device};
  const DeviceKey space = detail::address_space(region);
  const std::uint64_t end = sum(value, bytes);
  if (!known) {
    if (const auto own = detail::own_block(space, value, bytes)) return claim_of(*own);
  }
  return {{space, std::nullopt}, value, end, known, region.kind, region.device};
}

void count(Footprint& size, const std::string& kind, const DeviceKey& device, std::uint64_t bytes) {
  if (bytes == 0) return;
  size.allocated = sum(size.allocated, bytes);
  size.by_kind[kind] += bytes;
  size.by_device[device] += bytes;
}

void count_once(Footprint& size, std::vector<Claim> claims) {
  std::ranges::stable_sort(claims, {}, &Claim::rank);
  const Claim* previous = nullptr;
  std::uint64_t counted_to = 0;
  const Claim* furthest_known = nullptr;
  for (const Claim& claim : claims) {
    if (previous != nullptr && claim.group != previous->group) {
      counted_to = 0;
      furthest_known = nullptr;
    }
    previous = &claim;
    if (furthest_known == nullptr || furthest_known->end < claim.end) {
      if (claim.known) furthest_known = &claim;
      size.exact &= claim.known;
    }
    if (claim.end <= counted_to) continue;
    count(size, claim.kind, claim.device, claim.end - std::max(claim.begin, counted_to));
    counted_to = claim.end;
  }
}

}  // namespace

Footprint total(std::span<const MemoryRegion> regions) {
  Footprint size;
  std::vector<Claim> claims;
  for (const MemoryRegion& region : regions) {
    size.logical = sum(size.logical, region.logical);
    size.span = sum(size.span, region.span);
    if (region.allocation) {
      claims.push_back(claim_of(region));
    } else {
      count(size, region.kind, region.device, counted_bytes(region));
      size.exact &= region.allocated.has_value();
    }
  }
  count_once(size, std::move(claims));
  return size;
}

}  // namespace headrace
