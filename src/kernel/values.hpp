#pragma once

#include <cstddef>

#include "kernel/site.hpp"

namespace headrace::detail {

const std::byte* convert_any_value(Site site, std::byte* scratch);

/// The bytes for a parameter that is passed by value: in `scratch`, which has max_vector_bytes, or
/// the argument's own.
[[gnu::always_inline]] inline const std::byte* convert_value(const Site& site, std::byte* scratch) {
  const auto* number = std::get_if<Argument::Number>(&site.argument.value);
  const bool plain = number != nullptr && site.parameter.lanes == 1 &&
                     number->value.store(site.parameter.lane, scratch) == Scalar::Fit::stored;
  return plain ? scratch : convert_any_value(site, scratch);
}

}  // namespace headrace::detail
