#include "kernel/module_state.hpp"

#include <algorithm>
#include <cstring>

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "stream/afterwards.hpp"
#include "stream/streams.hpp"

namespace headrace::detail {
namespace {

ModuleSource checked(ModuleSource source) {
  const auto refuse_nul = [](const std::string& text, const char* what) {
    if (text.find('\0') == std::string::npos) return;
    throw ValueError(concat(what, " holds a NUL character. Pass plain text, such as UTF-8."));
  };
  refuse_nul(source.code, "The source");
  refuse_nul(source.language, "The language");
  for (const std::string& option : source.options) refuse_nul(option, "An option");
  for (const std::string& name : source.name_expressions) refuse_nul(name, "A name expression");
  return source;
}

Error unknown_kernel(const Program& program, const std::string& name) {
  std::vector<std::string> names;
  names.reserve(program.kernels.size());
  for (const Signature& kernel : program.kernels) names.push_back(kernel.name);
  std::string message = concat("The module has no kernel named '", name, "'. ");
  message +=
      names.empty() ? "It has no plain __global__ function." : concat("It has: ", join(names), ".");
  if (!program.templates.empty()) {
    message += concat(" These are templates or overloads: ", join(program.templates),
                      ". Name a template with its arguments, as in '", program.templates[0],
                      "<float>', and an overload by a cast in name_expressions.");
  }
  return Error(message);
}

}  // namespace

std::optional<std::int64_t> kernel_attribute(DeviceState& device, hr_kernel* kernel,
                                             std::uint32_t attribute) {
  const auto ask = device.api.kernels.attribute;
  std::int64_t value = 0;
  if (ask == nullptr || call(ask, kernel, attribute, &value) != HR_OK) return std::nullopt;
  return value;
}

ModuleState::ModuleState(ModuleSource text) : source(checked(std::move(text))) {}

// Launches do not record their module, so it is unloaded behind all work that is queued now.
ModuleState::~ModuleState() {
  if (forked()) return;
  for (const Loaded& each : loaded_) {
    DeviceState& device = each.device;
    Afterwards::of(device).add(Streams::of(device).pending(), 0, [&device, handle = each.handle] {
      device.free_when_able(0, [&device, handle] { device.api.kernels.unload(handle); });
    });
  }
}

const Program& ModuleState::program(DeviceState& device) {
  require_usable();
  const Unlocked unlocked;
  const std::lock_guard lock(mutex_);
  return compiled(device, "");
}

const Program& ModuleState::compiled(DeviceState& device, const std::string& on_demand) {
  for (const Compiled& each : compiled_) {
    if (&each.first_device.backend == &device.backend && each.on_demand == on_demand &&
        std::strcmp(each.first_device.info.architecture, device.info.architecture) == 0) {
      return each.program;
    }
  }
  const std::vector<std::string> names =
      on_demand.empty() ? source.name_expressions : std::vector{on_demand};
  compiled_.push_back({device, on_demand, compile_program(device, source, names)});
  return compiled_.back().program;
}

const Program& ModuleState::program_with(DeviceState& device, const std::string& name) {
  const Program& main = compiled(device, "");
  if (main.find(name) != nullptr) return main;
  const std::string wanted = canonical_name(name);
  const std::size_t bracket = wanted.find('<');
  if (bracket == std::string::npos || wanted.find('\0') != std::string::npos ||
      std::ranges::count(main.templates, wanted.substr(0, bracket)) == 0) {
    throw unknown_kernel(main, name);
  }
  const Program& instantiated = compiled(device, wanted);
  if (!instantiated.globals.empty()) {
    throw Error(concat("Instantiating '", name,
                       "' now would give it a second copy of the module's ", "variables (",
                       join(instantiated.globals), "). List it in name_expressions."));
  }
  if (instantiated.find(name) == nullptr) throw unknown_kernel(main, name);
  return instantiated;
}

const ModuleState::Loaded& ModuleState::loaded(DeviceState& device, const Program& program) {
  for (const Loaded& each : loaded_) {
    if (&each.device == &device && &each.program == &program) return each;
  }
  hr_module* handle = nullptr;
  device.check(call(device.api.kernels.load, device.handle(), program.binary.data(),
                    program.binary.size(), &handle),
               "load the module");
  static std::atomic<std::uint64_t> loads{0};
  loaded_.push_back({device, program, handle, ++loads});
  return loaded_.back();
}

LoadedKernel ModuleState::load(DeviceState& device, const std::string& name) {
  require_usable();
  const Unlocked unlocked;
  Afterwards::of(device).collect();
  device.run_slow_frees();  // Loading may wait for the device anyway.
  const std::lock_guard lock(mutex_);
  const Program& program = program_with(device, name);
  const Signature& signature = *program.find(name);
  const Loaded& module = loaded(device, program);
  hr_kernel* kernel = nullptr;
  device.check(call(device.api.kernels.get, module.handle, signature.symbol.c_str(), &kernel),
               "load the kernel");
  return {device,
          *this,
          module.id,
          signature,
          kernel,
          kernel_attribute(device, kernel, HR_KERNEL_MAX_THREADS_PER_BLOCK)
              .value_or(device.info.max_threads_per_block),
          kernel_attribute(device, kernel, HR_KERNEL_SHARED_SIZE_BYTES).value_or(0)};
}

KernelState::~KernelState() {
  for (const Node* node = first_; node != nullptr;) delete std::exchange(node, node->next);
}

const LoadedKernel& KernelState::add(const LoadedKernel& kernel) {
  auto* node = new Node{kernel, first_};
  while (!first_.compare_exchange_weak(node->next, node)) {
  }
  return node->kernel;
}

}  // namespace headrace::detail
