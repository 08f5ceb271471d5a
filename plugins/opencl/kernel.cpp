#include "opencl/kernel.hpp"

#include <array>
#include <map>

#include "common/failure.hpp"
#include "opencl/arguments.hpp"
#include "opencl/program.hpp"
#include "opencl/stream.hpp"

namespace headrace::plugin::opencl {
namespace {

// A cl_kernel holds its arguments, so it serves one launch at a time. Each launch takes an idle
// one, or makes another: there are as many as have ever launched at once, and none waits.
class Kernel {
 public:
  Kernel(const Device& device, cl::Program program, const KernelSignature& signature)
      : device_(device), program_(program), signature_(signature), first_(*this) {
    required_block_ =
        ask<Sizes>("describe a kernel", driver.clGetKernelWorkGroupInfo, first_.arguments.kernel(),
                   device.hardware.id, cl::KERNEL_COMPILE_WORK_GROUP_SIZE);
  }
  ~Kernel() {
    for (Instance* each = first_.next; each != nullptr;) delete std::exchange(each, each->next);
  }
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  int64_t attribute(uint32_t which) {
    if (which == HR_KERNEL_SHARED_SIZE_BYTES) return static_cast<int64_t>(signature_.local_memory);
    if (which != HR_KERNEL_MAX_THREADS_PER_BLOCK && which != HR_KERNEL_LOCAL_SIZE_BYTES) {
      throw Failure(HR_UNSUPPORTED, "OpenCL does not tell that attribute of a kernel");
    }
    const bool threads = which == HR_KERNEL_MAX_THREADS_PER_BLOCK;
    const uint64_t value =
        kernel_limit(device_.hardware, take()->arguments.kernel(),
                     threads ? cl::KERNEL_WORK_GROUP_SIZE : cl::KERNEL_PRIVATE_MEM_SIZE);
    // NVIDIA's driver says 256 even of a kernel that it has compiled for a larger block.
    const uint64_t required = required_block_[0] * required_block_[1] * required_block_[2];
    return static_cast<int64_t>(threads ? std::max(value, required) : value);
  }

  void launch(Stream& stream, const hr_launch& launch) {
    Sizes block{};
    Sizes threads{};
    uint32_t dimensions = 1;
    for (uint32_t axis = 0; axis < 3; ++axis) {
      block[axis] = launch.block[axis];
      threads[axis] = block[axis] * launch.grid[axis];
      if (threads[axis] > 1) dimensions = axis + 1;
    }
    if (required_block_[0] != 0 && block != required_block_) refuse_block();
    const Taken instance = take();
    instance->arguments.set(launch);
    stream.queued(
        driver.clEnqueueNDRangeKernel(stream.queue(), instance->arguments.kernel(), dimensions,
                                      nullptr, threads.data(), block.data(), 0, nullptr, nullptr),
        "queue the kernel");
  }

 private:
  using Sizes = std::array<size_t, 3>;

  struct Instance {
    explicit Instance(const Kernel& of) : arguments(of.device_, of.signature_, of.program_) {}

    Arguments arguments;
    std::atomic<bool> busy{false};
    std::atomic<Instance*> next{nullptr};
  };

  struct GiveBack {
    void operator()(Instance* instance) const {
      instance->arguments.let_go();
      instance->busy.store(false, std::memory_order_release);
    }
  };
  using Taken = std::unique_ptr<Instance, GiveBack>;

  Taken take() {
    for (Instance* each = &first_; each != nullptr; each = each->next) {
      if (!each->busy.exchange(true, std::memory_order_acquire)) return Taken(each);
    }
    auto* made = new Instance(*this);
    made->busy = true;
    Instance* second = first_.next;
    do {
      made->next = second;
    } while (!first_.next.compare_exchange_weak(second, made));
    return Taken(made);
  }

  [[noreturn]] void refuse_block() const {
    const auto [x, y, z] = required_block_;
    throw Failure(HR_INVALID_ARGUMENT, signature_.name + " has reqd_work_group_size(" +
                                           std::to_string(x) + ", " + std::to_string(y) + ", " +
                                           std::to_string(z) + "). Launch it with that block.");
  }

  const Device& device_;
  const cl::Program program_;
  const KernelSignature& signature_;
  Instance first_;
  Sizes required_block_{};  // All 0 if any will do.
};

struct Module {
  const Device& device;
  const std::vector<KernelSignature> signatures;
  const Owned<cl::Program> program;  // Null if it has no kernels, which some drivers cannot load.
  std::mutex mutex;
  std::map<std::string, Kernel> kernels;
};

void load(hr_device* handle, const void* bytes, size_t size, hr_module** module) {
  const Device& device = unwrap(handle);
  const Binary binary =
      read_binary({static_cast<const char*>(bytes), size}, device.hardware.architecture);
  Owned<cl::Program> program =
      binary.kernels.empty() ? nullptr : build_binary(device.hardware, binary.code);
  *module = reinterpret_cast<hr_module*>(new Module{device, binary.kernels, std::move(program)});
}

void unload(hr_module* module) { delete reinterpret_cast<Module*>(module); }

void get(hr_module* handle, const char* symbol, hr_kernel** kernel) {
  Module& module = *reinterpret_cast<Module*>(handle);
  const auto signature = std::ranges::find(module.signatures, symbol, &KernelSignature::name);
  if (signature == module.signatures.end()) {
    throw Failure(HR_INVALID_ARGUMENT, std::string("the module has no kernel named ") + symbol);
  }
  const std::lock_guard lock(module.mutex);
  const auto found =
      module.kernels.try_emplace(symbol, module.device, module.program.get(), *signature).first;
  *kernel = reinterpret_cast<hr_kernel*>(&found->second);
}

void attribute(hr_kernel* kernel, uint32_t which, int64_t* value) {
  *value = reinterpret_cast<Kernel*>(kernel)->attribute(which);
}

void launch_kernel(hr_stream* stream, hr_kernel* kernel, const hr_launch* launch) {
  reinterpret_cast<Kernel*>(kernel)->launch(unwrap(stream), *launch);
}

}  // namespace

constinit const hr_kernel_extension kernel_extension{
    .struct_size = sizeof(hr_kernel_extension),
    .load = guarded<load>,
    .unload = guarded<unload>,
    .get = guarded<get>,
    .attribute = guarded<attribute>,
    .launch = guarded<launch_kernel>,
};

}  // namespace headrace::plugin::opencl
