// Everything that can be queued on a stream. A command borrows what it points to until submit
// returns.
#pragma once

#include <concepts>
#include <cstdint>
#include <variant>

#include "device/device_state.hpp"

namespace headrace::detail {

class StreamState;

struct LaunchCommand {
  hr_kernel* kernel;
  const hr_launch* launch;
  /// No other module ever has it, whereas a kernel's handle may come again after an unload.
  std::uint64_t module_id;
  const char* name;  ///< For traces, which see only commands on their way into submit.
};

struct GraphCommand {
  hr_graph* graph;
};

/// What becomes of the host's side of an upload or a download.
enum class HostSide : bool {
  kept,     ///< The caller keeps it valid until the copy has run.
  released  ///< The plug-in has finished with it when submit returns; needs its wait extension.
};

struct UploadCommand {
  hr_location to;
  const void* from;
  std::uint64_t bytes;
  HostSide host;
};

struct DownloadCommand {
  void* to;
  hr_location from;
  std::uint64_t bytes;
  HostSide host;
};

struct CopyCommand {
  hr_location to;
  hr_location from;
  std::uint64_t bytes;
};

struct StridedCommand {
  const hr_strided_copy* copy;
};

struct FillCommand {
  hr_location to;
  const void* pattern;
  std::uint32_t pattern_size;
  std::uint64_t count;
};

struct WaitCommand {
  hr_event* event;
  const StreamState* on = nullptr;  ///< Where the event was recorded, if that is known.
};

struct CallbackCommand {
  hr_callback callback;
  void* context;
};

using Command =
    std::variant<LaunchCommand, GraphCommand, UploadCommand, DownloadCommand, CopyCommand,
                 StridedCommand, FillCommand, WaitCommand, CallbackCommand>;

/// Hands the command to the plug-in. Only StreamState and recorders call it.
void execute(const Command& command, DeviceState& device, hr_stream* stream);

/// The commands that are frequent enough to do without the variant.
template <class T>
concept Launching = std::same_as<T, LaunchCommand> || std::same_as<T, GraphCommand>;

inline void execute(const LaunchCommand& command, DeviceState& device, hr_stream* stream) {
  device.check(call(device.api.kernels.launch, stream, command.kernel, command.launch),
               "launch the kernel");
}

inline void execute(const GraphCommand& command, DeviceState& device, hr_stream* stream) {
  device.check(call(device.api.graphs.launch, stream, command.graph), "launch the graph");
}

}  // namespace headrace::detail
