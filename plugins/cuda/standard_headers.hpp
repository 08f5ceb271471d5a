// Stand-ins for the standard headers that kernels include and NVRTC lacks.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cuda/nvrtc.hpp"

namespace headrace::plugin::cuda {

// Declares the fixed-width integers and nothing else.
inline constexpr const char* integers_header = "__headrace_integers.h";

// A header in memory would hide any file of its name, so those that `user_folders` hold are left
// out.
std::vector<Header> standard_headers(std::span<const std::string> user_folders);

}  // namespace headrace::plugin::cuda
