#pragma once

#include <cstdint>

namespace headrace::detail {

/// How many CPUs the process may use: the smaller of its affinity mask and its cgroup's quota.
std::uint32_t cpu_count();

}  // namespace headrace::detail
