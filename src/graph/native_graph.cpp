#include "graph/native_graph.hpp"

#include <algorithm>

#include "stream/afterwards.hpp"

namespace headrace::detail {

std::unique_ptr<NativeGraph> NativeGraph::build(DeviceState& device, const CommandList& commands) {
  const hr_graph_extension& api = device.api.graphs;
  hr_stream* recording = nullptr;
  if (api.begin == nullptr || call(api.begin, device.handle(), &recording) != HR_OK) return nullptr;
  try {
    commands.visit_all([&](const Command& command) { execute(command, device, recording); });
  } catch (const std::exception&) {
    call(api.end, recording, nullptr);
    return nullptr;  // If the command is at fault, replaying it says so.
  }
  hr_graph* handle = nullptr;
  if (call_waiting(api.end, recording, &handle) != HR_OK) return nullptr;
  return std::make_unique<NativeGraph>(device, handle);
}

NativeGraph::~NativeGraph() {
  Afterwards::of(device_).add(
      {}, 0, [destroy = device_.api.graphs.destroy, handle = handle_] { call(destroy, handle); });
}

bool NativeGraph::patch(const CommandList& old, const CommandList& wanted) {
  hr_status status = HR_OK;
  for (std::size_t index = 0; index < wanted.size() && status == HR_OK; ++index) {
    if (std::ranges::equal(old.words(index), wanted.words(index))) continue;
    const auto patch_one = [&](const Command& command) {
      const auto& launch = std::get<LaunchCommand>(command);
      status = call(device_.api.graphs.patch, handle_, index, launch.kernel, launch.launch);
    };
    wanted.visit(index, std::ref(patch_one));
  }
  return status == HR_OK;
}

}  // namespace headrace::detail
