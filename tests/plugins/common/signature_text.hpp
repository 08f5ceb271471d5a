// Parameters as text, so that a test states what it expects in one line.
#pragma once

#include <headrace/plugin.h>

#include <string>
#include <vector>

namespace headrace::testing {

// "const float4*: pointer const float x4 size 16 align 16", for an hr_parameter or the like.
template <class Parameter>
std::string parameter_text(const Parameter& parameter) {
  static constexpr const char* passings[] = {"", " pointer", " reference"};
  static constexpr const char* types[] = {" unknown", " void",   " bool",    " int",   " uint",
                                          " float",   " bfloat", " address", " struct"};
  std::string text = std::string(parameter.type_name) + ":" + passings[parameter.passing];
  if (parameter.flags & HR_PARAMETER_CONST) text += " const";
  if (parameter.flags & HR_PARAMETER_CHARACTER) text += " character";
  if (parameter.flags & HR_PARAMETER_COMPLEX) text += " complex";
  text += types[parameter.type];
  if (parameter.lanes != 1) text += " x" + std::to_string(parameter.lanes);
  return text + " size " + std::to_string(parameter.size) + " align " +
         std::to_string(parameter.alignment);
}

inline std::vector<std::string> signature_text(const hr_signature* kernel) {
  if (!kernel) return {"no such kernel"};
  std::vector<std::string> lines;
  for (size_t i = 0; i < kernel->parameter_count; ++i) {
    lines.push_back(parameter_text(*kernel->parameters[i]));
  }
  return lines;
}

}  // namespace headrace::testing
