#include "stream/command.hpp"

namespace headrace::detail {
namespace {

struct Execute {
  DeviceState& device;
  const Tables& api;
  hr_stream* stream;

  void operator()(const Launching auto& c) const { execute(c, device, stream); }
  void operator()(const UploadCommand& c) const {
    const auto entry = c.host == HostSide::kept ? api.required.upload : api.wait.write;
    device.check(call_waiting(entry, stream, &c.to, c.from, c.bytes), "upload");
  }
  void operator()(const DownloadCommand& c) const {
    const auto entry = c.host == HostSide::kept ? api.required.download : api.wait.read;
    device.check(call_waiting(entry, stream, c.to, &c.from, c.bytes), "download");
  }
  void operator()(const CopyCommand& c) const {
    device.check(call(api.required.copy, stream, &c.to, &c.from, c.bytes), "copy");
  }
  void operator()(const StridedCommand& c) const {
    device.check(call(api.strided.copy, stream, c.copy), "copy");
  }
  void operator()(const FillCommand& c) const {
    device.check(call(api.required.fill, stream, &c.to, c.pattern, c.pattern_size, c.count),
                 "fill");
  }
  void operator()(const WaitCommand& c) const {
    device.check(call(api.required.stream_wait, stream, c.event), "make a stream wait");
  }
  void operator()(const CallbackCommand& c) const {
    device.check(call(api.required.stream_callback, stream, c.callback, c.context),
                 "queue a callback");
  }
};

}  // namespace

void execute(const Command& command, DeviceState& device, hr_stream* stream) {
  std::visit(Execute{device, device.api, stream}, command);
}

}  // namespace headrace::detail
