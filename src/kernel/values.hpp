#pragma once

#include <cstddef>

#include "kernel/site.hpp"

namespace headrace::detail {

/// Room for the widest value that is converted: four lanes of 8 bytes.
inline constexpr std::size_t max_converted_bytes = 32;

/// The bytes for a parameter that is passed by value: in `scratch`, or the argument's own.
const std::byte* convert_value(const Site& site, std::byte* scratch);

}  // namespace headrace::detail
