// The assembly that is linked with a compiled source. It holds what is known only after compiling:
// how each kernel must be run, and the storage behind every `extern __shared__` name.
#pragma once

#include <string>
#include <string_view>

#include "common/elf_file.hpp"

namespace headrace::host {

// Marks a module. The number changes with prelude/launch.h.
inline constexpr std::string_view module_symbol = "__headrace_host_module_1";

// Kernel `index` exports its abi::Kernel under the first name; the others are its entries.
std::string kernel_symbol(size_t index);
std::string blocks_entry_symbol(size_t index);
std::string thread_entry_symbol(size_t index);
bool is_kernel_symbol(std::string_view symbol);

std::string link_stub(const plugin::ElfFile& object, std::string_view image, size_t kernel_count);

// Exports the kernels alone, so that no two modules can share a definition.
std::string version_script();

}  // namespace headrace::host
