// What is linked into a module: the compiled source, and assembly for what is known only after
// compiling. That is how each kernel must be run, the way to each hook that the code calls, and the
// storage behind every `extern __shared__` name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace headrace::host {

// Marks a module. The number changes with prelude/launch.h and the hooks' parameters.
inline constexpr std::string_view module_symbol = "__headrace_host_module_4";

// Kernel `index` exports its abi::Kernel under the first name; the others are what that points to.
std::string kernel_symbol(size_t index);
std::string rows_entry_symbol(size_t index);
std::string blocks_entry_symbol(size_t index);
std::string thread_entry_symbol(size_t index);
std::string declaration_symbol(size_t index);
bool is_kernel_symbol(std::string_view symbol);

struct LinkInputs {
  std::vector<std::string> objects;
  std::string stub;
  std::vector<uint64_t> shared_bytes;  // Each kernel's static shared memory.
};

// `lockstep` is the same source compiled with lockstep_flags, or empty. Only the kernels that need
// that slower code get it, unless they could share variables or function pointers with the others.
LinkInputs link_inputs(std::string_view ordinary, std::string_view lockstep, size_t kernel_count);

// Exports the kernels alone, so that no two modules can share a definition.
std::string version_script();

}  // namespace headrace::host
