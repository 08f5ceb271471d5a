#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "headrace/dtype.hpp"
#include "headrace/plugin.h"

namespace headrace::detail {

struct Parameter {
  explicit Parameter(const hr_parameter& described);

  bool by_value() const { return passing == HR_PASS_VALUE; }
  bool is_const() const { return (flags & HR_PARAMETER_CONST) != 0; }

  std::string type_name;
  // As in hr_parameter.
  std::uint32_t passing;
  std::uint32_t flags;
  std::uint32_t type;
  std::uint32_t lanes;
  std::uint32_t size;
  std::uint32_t alignment;
  /// The type of one lane; opaque unless that is a number.
  DType lane;
};

struct Signature {
  explicit Signature(const hr_signature& described);

  /// "saxpy(float, const float*, float*, int)", under the name that the user knows it by.
  std::string text(std::string_view shown_name) const;
  std::vector<std::string> type_names() const;

  std::string name;
  std::string symbol;
  std::vector<Parameter> parameters;
  std::vector<std::uint32_t> sizes;  ///< Of each argument as it is passed.
};

/// A kernel's name without the spaces and prefixes that do not change its meaning.
std::string canonical_name(std::string_view name);

}  // namespace headrace::detail
