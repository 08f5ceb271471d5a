// What a compiler produces, and its form at the ABI.
#pragma once

#include <headrace/plugin.h>

#include <string>
#include <vector>

namespace headrace::plugin {

// The fields of these four mean what they do in hr_parameter, hr_signature, hr_global and
// hr_compile_result.
struct Parameter {
  std::string type_name;
  uint32_t passing = HR_PASS_VALUE;
  uint32_t flags = 0;
  uint32_t type = HR_TYPE_UNKNOWN;
  uint32_t lanes = 1;
  uint32_t size = 0;
  uint32_t alignment = 1;
};

struct Signature {
  std::string name;
  std::string symbol;
  std::vector<Parameter> parameters;
};

struct Global {
  std::string name;
  uint64_t size = 0;
};

struct Compilation {
  std::string log;
  std::string binary;
  std::vector<Signature> kernels;
  std::vector<std::string> templates;
  std::vector<Global> globals;
};

// The result owns the compilation until release_result, which is hr_compiler_extension.release.
const hr_compile_result* publish_result(Compilation compilation);
void release_result(const hr_compile_result* result) noexcept;

}  // namespace headrace::plugin
