#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "headrace/argument.hpp"

namespace headrace {

namespace detail {
class KernelState;
class ModuleState;
}  // namespace detail

struct ModuleSource {
  std::string code;
  std::string file_name = "kernel.cu";  ///< For messages, and for finding quoted includes.
  std::string language = "cuda";
  std::vector<std::string> options = {};
  /// Kernel templates to instantiate, such as "scale<float, 4>".
  std::vector<std::string> name_expressions = {};
  /// If false, every pointer argument is passed as by unchecked().
  bool strict = true;
};

/// The text of a source file, with `file_name` set.
ModuleSource read_source(const std::string& path);

struct Dim3 {
  Dim3(std::int64_t x = 1, std::int64_t y = 1, std::int64_t z = 1) : sizes{x, y, z} {}
  std::array<std::int64_t, 3> sizes;
};

struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  std::int64_t shared_mem = 0;
  /// Without one: the scope's stream, else that of the first foreign argument's library, else the
  /// default stream of the arrays' device, else that of the current device.
  std::optional<Stream> stream = {};
  std::optional<Dim3> cluster = {};
  bool cooperative = false;
};

class Kernel;

/// Source code that belongs to no device: it is compiled for each at first use.
class Module {
 public:
  explicit Module(ModuleSource source);

  const ModuleSource& source() const;
  /// Compiles for the device, by default the current one, and returns the compiler's warnings.
  std::string compile(const std::optional<Device>& device = {}) const;
  /// The kernels that can be launched without instantiating a template. Compiles.
  std::vector<std::string> kernels(const std::optional<Device>& device = {}) const;
  /// Compiles for the current device, so that an unknown name is reported here.
  Kernel get_function(const std::string& name) const;

 private:
  friend class Kernel;
  std::shared_ptr<detail::ModuleState> state_;
};

class Kernel {
 public:
  /// Compiles nothing yet.
  Kernel(Module module, std::string name);

  const Module& module() const { return module_; }
  const std::string& name() const;
  /// Compiles and loads it for the device, by default the current one.
  void compile(const std::optional<Device>& device = {}) const;
  /// The parameters' types.
  std::vector<std::string> signature(const std::optional<Device>& device = {}) const;
  /// Those of CuPy's attributes that the device has.
  std::map<std::string, std::int64_t> attributes(const std::optional<Device>& device = {}) const;

  /// Checks the arguments against the parameters, then queues the kernel behind every conflicting
  /// use of its memory. With an argument in host memory, it returns when the kernel has finished.
  void launch(const LaunchConfig& config, std::span<const Argument> arguments) const;

  template <class... Args>
  void operator()(const LaunchConfig& config, const Args&... args) const {
    launch(config, std::array<Argument, sizeof...(Args)>{Argument(args)...});
  }

 private:
  Module module_;
  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace headrace
