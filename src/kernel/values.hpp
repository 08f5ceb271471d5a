#pragma once

#include <cstddef>

#include "kernel/site.hpp"

namespace headrace::detail {

/// Room for the widest value that is converted: four lanes of 8 bytes.
inline constexpr std::size_t max_converted_bytes = 32;

const std::byte* convert_any_value(const Site& site, std::byte* scratch);

/// The bytes for a parameter that is passed by value: in `scratch`, or the argument's own.
inline const std::byte* convert_value(const Site& site, std::byte* scratch) {
  const auto* number = std::get_if<Argument::Number>(&site.argument.value);
  const bool plain = number != nullptr && site.parameter.lanes == 1 &&
                     number->value.store(site.parameter.lane, scratch) == Scalar::Fit::stored;
  return plain ? scratch : convert_any_value(site, scratch);
}

}  // namespace headrace::detail
