#include "cuda/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <map>

#include "common/demangle.hpp"

namespace headrace::plugin::cuda {
namespace {

// In st_other, what tells a __global__ function from a __device__ one.
constexpr uint8_t entry_point = 0x10;

bool holds_variables(const ElfSymbol& symbol) {
  if (!symbol.section || symbol.size == 0) return false;
  const std::string_view section = symbol.section->name;
  return section == ".nv.global" || section == ".nv.global.init" || section == ".nv.constant3";
}

// Leaves out what the compiler, the probe and NVIDIA's libraries define, a function's or a class
// template's statics, and virtual tables.
bool is_users_variable(std::string_view name) {
  for (const char* prefix : {"$", "__", "_Z", "cuda::", "std::", "thrust::", "cub::", "nv::",
                             "nvcuda::", "cooperative_groups::"}) {
    if (name.starts_with(prefix)) return false;
  }
  return find_outside_brackets(name, " (") == std::string_view::npos &&
         (name.ends_with('>') || name.find('<') == std::string_view::npos);
}

}  // namespace

std::vector<CubinKernel> cubin_kernels(const ElfFile& cubin) {
  std::vector<CubinKernel> kernels;
  std::map<std::string, int> namesakes;
  for (const ElfSymbol& symbol : cubin.symbols()) {
    if (symbol.type != STT_FUNC || !symbol.defined || !(symbol.other & entry_point)) continue;
    const auto [name, is_template] = function_name(symbol.name);
    kernels.push_back({std::string(symbol.name), name, is_template});
    ++namesakes[name];
  }
  for (CubinKernel& kernel : kernels) kernel.needs_choosing |= namesakes[kernel.name] > 1;
  return kernels;
}

std::vector<Global> cubin_globals(const ElfFile& cubin, std::span<const std::string> constants) {
  std::vector<Global> globals;
  for (const ElfSymbol& symbol : cubin.symbols()) {
    if (!holds_variables(symbol)) continue;
    std::string name = demangle(symbol.name);
    const std::string_view stem = std::string_view(name).substr(0, name.find('<'));
    if (is_users_variable(name) &&
        std::find(constants.begin(), constants.end(), stem) == constants.end()) {
      globals.push_back({std::move(name), symbol.size});
    }
  }
  return globals;
}

}  // namespace headrace::plugin::cuda
