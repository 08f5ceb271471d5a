// The driver's programs: building one from source or from a binary, and getting at its parts.
#pragma once

#include <vector>

#include "opencl/hardware.hpp"

namespace headrace::plugin::opencl {

struct Build {
  Owned<cl::Program> program;  // Null if the source or the options are wrong.
  std::string log;
};

Build build_source(Hardware& hardware, const std::string& source, const std::string& options);
// For the plug-in's own kernels: throws if it fails.
Owned<cl::Program> build_own_source(Hardware& hardware, const std::string& source);
Owned<cl::Program> build_binary(Hardware& hardware, std::string_view binary);

std::string binary_of(cl::Program program);
std::vector<std::string> kernel_names(cl::Program program);
Owned<cl::Kernel> create_kernel(cl::Program program, const std::string& name);
uint32_t parameter_count(cl::Kernel kernel);

// One of the answers of clGetKernelWorkGroupInfo that are a size.
uint64_t kernel_limit(const Hardware& hardware, cl::Kernel kernel, uint32_t what);

}  // namespace headrace::plugin::opencl
