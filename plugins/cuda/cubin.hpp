// The kernels and variables that a cubin really holds.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/compilation.hpp"
#include "common/elf_file.hpp"

namespace headrace::plugin::cuda {

struct CubinKernel {
  std::string symbol;
  std::string name;     // Qualified, unless it is extern "C"; without template arguments.
  bool needs_choosing;  // A template's instance, or one of several overloads.
};

std::vector<CubinKernel> cubin_kernels(const ElfFile& cubin);

// A cubin does not say which variables are const, so the caller names those that it knows of.
std::vector<Global> cubin_globals(const ElfFile& cubin, std::span<const std::string> constants);

}  // namespace headrace::plugin::cuda
