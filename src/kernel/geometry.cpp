#include "kernel/geometry.hpp"

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"

namespace headrace::detail {
namespace {

[[noreturn, gnu::cold, gnu::noinline]] void refuse_size(const Dim3& dims, std::size_t axis,
                                                        std::uint32_t limit, const char* what,
                                                        const LoadedKernel& kernel,
                                                        const std::string& name) {
  const std::int64_t size = dims.sizes[axis];
  const std::string start = concat(name, ": the ", what, " ", tuple_text(dims.sizes), " has ", size,
                                   " for ", std::string_view("xyz").substr(axis, 1));
  if (size == 0) throw ValueError(start + ". CuPy reads that as 1; write 1 for an unused axis.");
  if (size < 0) throw ValueError(start + ". Sizes must be positive.");
  throw ValueError(concat(start, ", past the limit of ", limit, " on ", kernel.device.name, "."));
}

[[gnu::always_inline]] inline void set_sizes(std::uint32_t* out, const Dim3& dims,
                                             const std::uint32_t* limits, const char* what,
                                             const LoadedKernel& kernel, const std::string& name) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t size = dims.sizes[axis];
    if (size < 1 || size > limits[axis]) refuse_size(dims, axis, limits[axis], what, kernel, name);
    out[axis] = static_cast<std::uint32_t>(size);
  }
}

void require(const LoadedKernel& kernel, std::uint64_t flag, const char* what,
             const std::string& name) {
  if (kernel.device.has(flag)) return;
  throw UnsupportedError(concat(name, ": ", kernel.device.name, " has no ", what, " launches."));
}

void set_cluster(hr_launch& launch, const Dim3& cluster, const LoadedKernel& kernel,
                 const std::string& name) {
  require(kernel, HR_DEVICE_CLUSTER_LAUNCH, "cluster", name);
  set_sizes(launch.cluster, cluster, kernel.device.info.max_grid, "cluster", kernel, name);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (launch.grid[axis] % launch.cluster[axis] != 0) {
      throw ValueError(concat(name, ": the grid is not a whole number of clusters of ",
                              tuple_text(cluster.sizes), "."));
    }
  }
}

}  // namespace

bool set_geometry(hr_launch& launch, const LaunchConfig& config, const LoadedKernel& kernel,
                  const std::string& name) {
  if (config.grid.sizes[0] == 0) return false;
  const hr_device_info& limits = kernel.device.info;
  set_sizes(launch.grid, config.grid, limits.max_grid, "grid", kernel, name);
  set_sizes(launch.block, config.block, limits.max_block, "block", kernel, name);

  const std::int64_t threads = std::int64_t{launch.block[0]} * launch.block[1] * launch.block[2];
  if (threads > kernel.max_threads) {
    throw ValueError(concat(name, ": the block ", tuple_text(config.block.sizes), " has ", threads,
                            " threads, past this kernel's limit of ", kernel.max_threads, " on ",
                            kernel.device.name, "."));
  }
  const std::int64_t available = limits.max_shared_memory - kernel.static_shared;
  if (config.shared_mem < 0 || config.shared_mem > available) {
    throw ValueError(concat(name, ": shared_mem is ", config.shared_mem, ", but must be from 0 to ",
                            available, ": the limit on ", kernel.device.name, " is ",
                            limits.max_shared_memory, " bytes a block, and the kernel declares ",
                            kernel.static_shared, "."));
  }
  launch.shared_memory = config.shared_mem;

  if (config.cluster) set_cluster(launch, *config.cluster, kernel, name);
  if (config.cooperative) {
    require(kernel, HR_DEVICE_COOPERATIVE_LAUNCH, "cooperative", name);
    launch.flags |= HR_LAUNCH_COOPERATIVE;
  }
  return true;
}

}  // namespace headrace::detail
