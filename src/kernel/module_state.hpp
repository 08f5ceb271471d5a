#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <string>

#include "kernel/program.hpp"

namespace headrace::detail {

class ModuleState;

/// A kernel as it is loaded on one device. It lasts as long as its module.
struct LoadedKernel {
  DeviceState& device;
  ModuleState& module;
  std::uint64_t module_id;  ///< See LaunchCommand.
  const Signature& signature;
  hr_kernel* handle;
  std::int64_t max_threads;
  std::int64_t static_shared;
};

/// One of HR_KERNEL_*, if the device has it.
std::optional<std::int64_t> kernel_attribute(DeviceState& device, hr_kernel* kernel,
                                             std::uint32_t attribute);

/// A source, and what has been compiled and loaded from it.
class ModuleState : public std::enable_shared_from_this<ModuleState> {
 public:
  explicit ModuleState(ModuleSource text);
  ModuleState(const ModuleState&) = delete;
  ModuleState& operator=(const ModuleState&) = delete;
  ~ModuleState();

  const Program& program(DeviceState& device);
  LoadedKernel load(DeviceState& device, const std::string& name);

  const ModuleSource source;

 private:
  struct Compiled {
    const DeviceState& first_device;  // It serves all of this back end and architecture.
    std::string on_demand;            // The template that it was compiled for, if any.
    Program program;
  };
  struct Loaded {
    DeviceState& device;
    const Program& program;
    hr_module* handle;
    std::uint64_t id;
  };

  // These need the mutex.
  const Program& compiled(DeviceState& device, const std::string& on_demand);
  const Program& program_with(DeviceState& device, const std::string& name);
  const Loaded& loaded(DeviceState& device, const Program& program);

  // Held while compiling, so that threads share one compile; hence never with the interpreter's
  // lock.
  std::mutex mutex_;
  std::list<Compiled> compiled_;
  std::list<Loaded> loaded_;
};

/// A kernel's name, and its loaded form on each device that it has run on.
class KernelState {
 public:
  explicit KernelState(std::string kernel_name) : name(std::move(kernel_name)) {}
  KernelState(const KernelState&) = delete;
  KernelState& operator=(const KernelState&) = delete;
  ~KernelState();

  const LoadedKernel& on(DeviceState& device, ModuleState& module) {
    for (const Node* node = first_.load(std::memory_order_acquire); node != nullptr;
         node = node->next) {
      if (&node->kernel.device == &device) return node->kernel;
    }
    return add(module.load(device, name));
  }

  const std::string name;

 private:
  struct Node {
    LoadedKernel kernel;
    const Node* next;
  };

  const LoadedKernel& add(const LoadedKernel& kernel);

  std::atomic<const Node*> first_{nullptr};  // Only grows, so a launch reads it without a lock.
};

}  // namespace headrace::detail
