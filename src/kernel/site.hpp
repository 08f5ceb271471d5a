#pragma once

#include <string>

#include "headrace/argument.hpp"
#include "kernel/signature.hpp"

namespace headrace::detail {

/// One argument at its parameter. What a launch calls takes it by value, so that it is put together
/// in memory only for such a call.
struct Site {
  const std::string& kernel_name;
  const Signature& signature;
  std::size_t position;
  const Parameter& parameter;
  const Argument& argument;

  /// "k(int): argument 1 is <adjective> a float, but the parameter is int<advice>"
  [[gnu::cold]] std::string refusal(std::string_view advice, std::string_view adjective = "") const;
};

}  // namespace headrace::detail
