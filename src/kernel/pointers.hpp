// What a pointer or reference parameter accepts.
#pragma once

#include "device/device_state.hpp"
#include "kernel/site.hpp"

namespace headrace::detail {

/// Memory that is offered to a pointer parameter.
struct Offered {
  const DType* dtype;  ///< Null for untyped bytes.
  const Extent& extent;
  std::uint64_t position;  ///< The address, or what else decides its alignment.
  bool read_only;
  const Layout* layout = nullptr;  ///< Where it is at hand.
};

bool is_address_in_vague_value(Site site);

/// Whether the argument is passed as an address. For a vague parameter, the argument decides.
inline bool passes_address(const Site& site) {
  return !site.parameter.by_value() ||
         (site.parameter.may_be_address() && is_address_in_vague_value(site));
}

void check_any_memory(Site site, Offered memory, Checks checks);

/// Settles the usual case, a dense array of just the parameter's numbers, without a call.
[[gnu::always_inline]] inline void check_memory(const Site& site, const Offered& memory,
                                                Checks checks) {
  const Parameter& parameter = site.parameter;
  const bool usual = memory.dtype != nullptr && *memory.dtype == parameter.lane &&
                     parameter.is_numeric() && parameter.lanes == 1 && memory.extent.count != 0 &&
                     memory.extent.contiguous && !memory.read_only &&
                     (memory.position & (parameter.alignment - 1)) == 0;
  if (!usual) check_any_memory(site, memory, checks);
}

/// The address for an argument that is not an array: null, or an integer.
std::uint64_t convert_address(const Site& site, DeviceState& device, Checks checks);

}  // namespace headrace::detail
