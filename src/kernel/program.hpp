#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "device/device_state.hpp"
#include "headrace/module.hpp"
#include "kernel/signature.hpp"

namespace headrace::detail {

/// What a compiler made of a source, for one architecture.
struct Program {
  /// Null if it has no kernel of that name or symbol.
  const Signature* find(const std::string& name) const;

  std::vector<std::byte> binary;
  std::vector<Signature> kernels;
  std::vector<std::string> templates;
  std::vector<std::string> globals;
  std::string log;
};

/// `names` are the templates to instantiate. A failure is a CompileError.
Program compile_program(const DeviceState& device, const ModuleSource& source,
                        const std::vector<std::string>& names);

}  // namespace headrace::detail
