#pragma once

#include <string>

#include "kernel/module_state.hpp"

namespace headrace::detail {

/// Checks the grid, block, cluster and shared memory against the limits of the kernel and its
/// device, and puts them in `launch`. Returns false for a grid that is empty.
bool set_geometry(hr_launch& launch, const LaunchConfig& config, const LoadedKernel& kernel,
                  const std::string& name);

}  // namespace headrace::detail
