#include "base/cpus.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

namespace headrace::detail {
namespace {

constexpr std::int64_t unlimited = INT32_MAX;

std::int64_t whole_cpus(std::int64_t quota, std::int64_t period) {
  return quota > 0 && period > 0 ? (quota + period - 1) / period : unlimited;
}

std::int64_t cgroup_v1_quota() {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
  std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  return whole_cpus(quota, period);
}

// The tightest limit from the process's own group up to the root.
std::int64_t cgroup_v2_quota() {
  std::string group;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::/")) group = line.substr(3);
  }
  std::int64_t cpus = unlimited;
  for (;; group.erase(group.rfind('/'))) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    std::ifstream("/sys/fs/cgroup" + group + "/cpu.max") >> quota >> period;
    cpus = std::min(cpus, whole_cpus(quota, period));
    if (group.empty()) return cpus;
  }
}

std::int64_t affinity() {
  cpu_set_t mask;
  if (sched_getaffinity(getpid(), sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
  return std::max(1L, sysconf(_SC_NPROCESSORS_ONLN));
}

}  // namespace

std::uint32_t cpu_count() {
  static const std::int64_t count = std::min({affinity(), cgroup_v1_quota(), cgroup_v2_quota()});
  return static_cast<std::uint32_t>(count);
}

}  // namespace headrace::detail
