#include "cuda/kernel.hpp"

#include <elf.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "common/demangle.hpp"
#include "common/elf_file.hpp"
#include "common/failure.hpp"
#include "cuda/context.hpp"
#include "cuda/graph.hpp"

struct hr_kernel {
  CUfunction function;
  // What a launch may ask for without telling the driver first. It rises once, straight to the
  // device's limit, so threads that race all set the same value.
  std::atomic<uint64_t> dynamic_shared_limit;
  hr_device* device;
  std::string name;
};

struct hr_module {
  hr_device* device;
  std::string image;  // Aligned, and ended by the NUL that PTX needs.
  CUmodule handle;
  std::mutex mutex;
  std::map<std::string, std::unique_ptr<hr_kernel>> kernels;
};

namespace headrace::plugin::cuda {
namespace {

constexpr uint64_t portable_cluster_size = 8;

// The driver is not told a binary's size, and would read past the end of a truncated one.
void check_image(std::string_view image) {
  if (image.starts_with(ELFMAG) && ElfFile(image).machine() != EM_CUDA) {
    throw Failure(
        HR_INVALID_ARGUMENT,
        "cannot load the module: it is an ELF file, but not one for an NVIDIA GPU. Pass a "
        "cubin, a fatbin or PTX.");
  }
}

void load(hr_device* device, const void* binary, size_t binary_size, hr_module** module) {
  auto loaded = std::make_unique<hr_module>();
  loaded->device = device;
  loaded->image.assign(static_cast<const char*>(binary), binary_size);
  check_image(loaded->image);

  char log[4096] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log - 1)};
  const RelaxedScope scope(*device);
  const CUresult result = driver.cuModuleLoadDataEx(&loaded->handle, loaded->image.c_str(),
                                                    std::size(options), options, values);
  if (result != CUDA_SUCCESS) {
    fail(result, "load the module", result == CUDA_ERROR_INVALID_PTX ? log : "");
  }
  *module = loaded.release();
}

void unload(hr_module* module) {
  const std::unique_ptr<hr_module> owner(module);
  const RelaxedScope scope(*module->device);
  check_release(driver.cuModuleUnload(module->handle), "unload a module");
}

int function_attribute(const hr_kernel& kernel, CUfunction_attribute attribute) {
  int value = 0;
  check(driver.cuFuncGetAttribute(&value, attribute, kernel.function), "read a kernel's attribute");
  return value;
}

void get(hr_module* module, const char* symbol, hr_kernel** kernel) {
  auto found = std::make_unique<hr_kernel>();
  found->device = module->device;
  found->name = function_name(symbol).name;
  const RelaxedScope scope(*module->device);
  const CUresult result = load_function(module->handle, symbol, found->function);
  if (result != CUDA_SUCCESS) fail(result, "load the kernel " + found->name);
  found->dynamic_shared_limit =
      function_attribute(*found, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);

  const std::lock_guard lock(module->mutex);
  *kernel = module->kernels.try_emplace(symbol, std::move(found)).first->second.get();
}

void attribute(hr_kernel* kernel, uint32_t attribute, int64_t* value) {
  // In the order of HR_KERNEL_*.
  static constexpr CUfunction_attribute attributes[] = {
      CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
      CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
      CU_FUNC_ATTRIBUTE_NUM_REGS};
  if (attribute >= std::size(attributes)) {
    throw Failure(HR_UNSUPPORTED,
                  "the cuda back end does not know kernel attribute " + std::to_string(attribute));
  }
  const RelaxedScope scope(*kernel->device);
  *value = function_attribute(*kernel, attributes[attribute]);
}

[[gnu::cold]] void raise_shared_limit(hr_kernel& kernel, uint64_t bytes) {
  const RelaxedScope scope(*kernel.device);
  const int total = device_attribute(kernel.device->handle,
                                     CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  const int fixed = function_attribute(kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  const int limit = total - fixed;
  if (bytes > static_cast<uint64_t>(limit)) {
    throw Failure(HR_INVALID_ARGUMENT,
                  "cannot launch " + kernel.name + " with " + std::to_string(bytes) +
                      " bytes of dynamic shared memory: the device allows a block " +
                      std::to_string(total) + ", and the kernel declares " + std::to_string(fixed) +
                      ". Ask for at most " + std::to_string(limit) + ".");
  }
  check(driver.cuFuncSetAttribute(kernel.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  limit),
        "raise a kernel's limit on shared memory");
  kernel.dynamic_shared_limit.store(limit, std::memory_order_release);
}

uint64_t volume(const uint32_t (&size)[3]) { return uint64_t{size[0]} * size[1] * size[2]; }

[[noreturn, gnu::cold]] void fail_launch(CUresult result, const hr_kernel& kernel,
                                         const hr_launch& launch) {
  std::string detail;
  if (status_of(result) == HR_INVALID_ARGUMENT) {
    const uint64_t most = function_attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    if (volume(launch.block) > most) {
      detail = "Its registers or __launch_bounds__ limit a block to " + std::to_string(most) +
               " threads, not " + std::to_string(volume(launch.block)) + "; use smaller blocks.";
    } else if (result == CUDA_ERROR_INVALID_CLUSTER_SIZE) {
      detail =
          "The cluster must divide the grid and match any __cluster_dims__, and clusters of "
          "more than 8 blocks do not fit every GPU.";
    }
  }
  fail(result, "launch " + kernel.name, detail);
}

// A launch's cluster and whether it is cooperative, as the driver takes them.
struct Attributes {
  Attributes(const hr_kernel& kernel, const hr_launch& launch) {
    if (launch.flags & HR_LAUNCH_COOPERATIVE) {
      list[count].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
      list[count++].value.cooperative = 1;
    }
    if (launch.cluster[0] != 0) {
      list[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
      list[count++].value.clusterDim = {launch.cluster[0], launch.cluster[1], launch.cluster[2]};
    }
    if (volume(launch.cluster) <= portable_cluster_size) return;
    const CUresult allowed = driver.cuFuncSetAttribute(
        kernel.function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    if (allowed != CUDA_SUCCESS) fail_launch(allowed, kernel, launch);
  }

  CUlaunchAttribute list[2] = {};
  unsigned count = 0;
};

[[gnu::noinline]] CUresult launch_with_attributes(CUstream stream, const hr_kernel& kernel,
                                                  const hr_launch& launch) {
  Attributes attributes(kernel, launch);
  const CUlaunchConfig config{.gridDimX = launch.grid[0],
                              .gridDimY = launch.grid[1],
                              .gridDimZ = launch.grid[2],
                              .blockDimX = launch.block[0],
                              .blockDimY = launch.block[1],
                              .blockDimZ = launch.block[2],
                              .sharedMemBytes = static_cast<unsigned>(launch.shared_memory),
                              .hStream = stream,
                              .attrs = attributes.list,
                              .numAttrs = attributes.count};
  return driver.cuLaunchKernelEx(&config, kernel.function, const_cast<void**>(launch.values),
                                 nullptr);
}

[[gnu::noinline]] void record(hr_graph& graph, hr_kernel& kernel, const hr_launch& launch) {
  const Attributes attributes(kernel, launch);
  CUgraphNode node = graph.launches.emplace_back(graph.add_kernel(kernel_node(kernel, launch)));
  for (const CUlaunchAttribute& each : std::span(attributes.list, attributes.count)) {
    check(driver.cuGraphKernelNodeSetAttribute(node, each.id, &each.value), "add to a graph");
  }
}

void allow_shared_memory(hr_kernel& kernel, uint64_t bytes) {
  if (bytes > kernel.dynamic_shared_limit.load(std::memory_order_acquire))
    raise_shared_limit(kernel, bytes);
}

// The hot path: no lock, no allocation, and one driver call besides the launch.
void launch(hr_stream* stream, hr_kernel* kernel, const hr_launch* launch) {
  const ContextScope scope(*stream->device);
  if (stream->recording) return record(*stream->recording, *kernel, *launch);
  allow_shared_memory(*kernel, launch->shared_memory);
  const CUresult result =
      (launch->flags | launch->cluster[0]) != 0
          ? launch_with_attributes(stream->handle, *kernel, *launch)
          : driver.cuLaunchKernel(kernel->function, launch->grid[0], launch->grid[1],
                                  launch->grid[2], launch->block[0], launch->block[1],
                                  launch->block[2], launch->shared_memory, stream->handle,
                                  const_cast<void**>(launch->values), nullptr);
  if (result != CUDA_SUCCESS) fail_launch(result, *kernel, *launch);
}

}  // namespace

CUDA_KERNEL_NODE_PARAMS kernel_node(hr_kernel& kernel, const hr_launch& launch) {
  allow_shared_memory(kernel, launch.shared_memory);
  return {.func = kernel.function,
          .gridDimX = launch.grid[0],
          .gridDimY = launch.grid[1],
          .gridDimZ = launch.grid[2],
          .blockDimX = launch.block[0],
          .blockDimY = launch.block[1],
          .blockDimZ = launch.block[2],
          .sharedMemBytes = static_cast<unsigned>(launch.shared_memory),
          .kernelParams = const_cast<void**>(launch.values)};
}

constinit const hr_kernel_extension kernel_extension{
    .struct_size = sizeof(hr_kernel_extension),
    .load = guarded<load>,
    .unload = guarded<unload>,
    .get = guarded<get>,
    .attribute = guarded<attribute>,
    .launch = guarded<launch>,
};

}  // namespace headrace::plugin::cuda
