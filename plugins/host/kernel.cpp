#include "host/kernel.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <numeric>

#include "common/elf_file.hpp"
#include "common/failure.hpp"
#include "host/blocks.hpp"
#include "host/fiber_stacks.hpp"
#include "host/grid.hpp"
#include "host/library.hpp"
#include "host/link_stub.hpp"
#include "host/stream.hpp"

struct hr_kernel {
  explicit hr_kernel(const headrace_host_abi::Kernel& entries) : runner(entries) {}
  headrace::host::GridRunner runner;
};

struct hr_module {
  explicit hr_module(std::string_view image) : library(image) {}
  headrace::host::Library library;
  std::mutex mutex;
  std::map<std::string, hr_kernel> kernels;
};

namespace headrace::host {
namespace {

using plugin::Failure;

// A launch with its own copy of the arguments, which for most kernels fit in place.
class LaunchTask {
 public:
  LaunchTask(GridRunner& runner, const hr_launch& launch) : runner_(&runner) {
    std::copy_n(launch.grid, 3, launch_.grid);
    std::copy_n(launch.block, 3, launch_.block);
    const size_t bytes = std::reduce(launch.sizes, launch.sizes + launch.argument_count, size_t{0});
    if (bytes > sizeof small_) large_ = std::make_unique<unsigned char[]>(bytes);
    unsigned char* next = arguments();
    for (size_t i = 0; i < launch.argument_count; next += launch.sizes[i++]) {
      std::memcpy(next, launch.values[i], launch.sizes[i]);
    }
  }

  void operator()() {
    launch_.arguments = arguments();
    runner_->run(launch_);
    if (runner_->kernel().prints) std::fflush(stdout);
  }

 private:
  unsigned char* arguments() { return large_ ? large_.get() : small_; }

  GridRunner* runner_;
  abi::Launch launch_{};
  std::unique_ptr<unsigned char[]> large_;
  unsigned char small_[72];
};

}  // namespace

void load_module(hr_device* /*device*/, const void* binary, size_t binary_size,
                 hr_module** module) {
  const std::string_view image(static_cast<const char*>(binary), binary_size);
  // The system's loader would crash on a truncated file, and run a foreign one's constructors.
  if (!plugin::ElfFile(image).find(module_symbol)) {
    throw Failure(HR_INVALID_ARGUMENT,
                  "the binary was not compiled for this version of the host device. Give the "
                  "kernels' source instead.");
  }
  *module = new hr_module(image);
}

void unload_module(hr_module* module) { delete module; }

void get_kernel(hr_module* module, const char* symbol, hr_kernel** kernel) {
  const void* entries = is_kernel_symbol(symbol) ? module->library.find(symbol) : nullptr;
  if (!entries) {
    throw Failure(HR_INVALID_ARGUMENT, "the module has no kernel with the symbol \"" +
                                           std::string(symbol) +
                                           "\". Use the symbol from the kernel's signature.");
  }
  const std::lock_guard lock(module->mutex);
  *kernel =
      &module->kernels.try_emplace(symbol, *static_cast<const abi::Kernel*>(entries)).first->second;
}

void get_attribute(hr_kernel* kernel, uint32_t attribute, int64_t* value) {
  if (attribute == HR_KERNEL_MAX_THREADS_PER_BLOCK) {
    *value = max_threads_per_block;
  } else if (attribute == HR_KERNEL_SHARED_SIZE_BYTES) {
    *value = static_cast<int64_t>(kernel->runner.kernel().static_shared_bytes);
  } else {
    throw Failure(HR_UNSUPPORTED,
                  "a kernel on the host device has only the attributes max_threads_per_block and "
                  "shared_size_bytes");
  }
}

// Every thread has dynamic shared memory of the largest size, so the launch's own is not needed.
void queue_launch(hr_stream* stream, hr_kernel* kernel, const hr_launch* launch) {
  if (launch->flags & HR_LAUNCH_COOPERATIVE || launch->cluster[0]) {
    throw Failure(HR_UNSUPPORTED,
                  "the host device has no cooperative or cluster launches. Launch without them, "
                  "or on a GPU.");
  }
  if (!kernel->runner.kernel().run_blocks) {
    provide_stacks(launch->block[0] * launch->block[1] * launch->block[2]);
  }
  stream->submit(LaunchTask(kernel->runner, *launch));
}

}  // namespace headrace::host
