#pragma once

#include <memory>

#include "device/device_state.hpp"
#include "graph/command_list.hpp"

namespace headrace::detail {

/// A list of commands as one of the plug-in's graphs. One thread at a time may use it, and it may
/// be destroyed while it is queued.
class NativeGraph {
 public:
  /// Null if the plug-in has no graphs or cannot make this one; the list is then replayed.
  static std::unique_ptr<NativeGraph> build(DeviceState& device, const CommandList& commands);

  NativeGraph(DeviceState& device, hr_graph* handle) : device_(device), handle_(handle) {}
  NativeGraph(const NativeGraph&) = delete;
  NativeGraph& operator=(const NativeGraph&) = delete;
  ~NativeGraph();

  GraphCommand launch_command() const { return {handle_}; }

  /// Turns the graph of `old` into that of `wanted`, which launches the same kernels, for its later
  /// launches. After a failure, which returns false, the graph is of no more use.
  bool patch(const CommandList& old, const CommandList& wanted);

 private:
  DeviceState& device_;
  hr_graph* handle_;
};

}  // namespace headrace::detail
