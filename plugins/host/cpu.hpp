// What kind of CPU this is.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace headrace::host {

struct CpuIdentity {
  std::string name;
  std::string vendor;
};

CpuIdentity identify_cpu();

// The values of -march that kernels can be compiled for. Each includes those before it.
std::span<const std::string_view> known_architectures();

// The last of those that this CPU runs.
std::string_view cpu_architecture();

}  // namespace headrace::host
