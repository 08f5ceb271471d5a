// The public handles of streams and events, and waiting for a device.
#include "headrace/stream.hpp"

#include "headrace/error.hpp"
#include "headrace/scope.hpp"
#include "runtime/captures.hpp"
#include "stream/afterwards.hpp"
#include "stream/streams.hpp"

namespace headrace {

using namespace detail;

namespace {

Stream outside_capture(const Stream& stream, const char* what) {
  Stream resolved = on_this_thread(stream);
  refuse_on_capturing(resolved, what);
  return resolved;
}

// A native handle belongs to the current device if that has any, else to the first that does.
Device device_with_native_streams() {
  const auto able = [](const Device& device) {
    return device.state().api.native.stream_adopt != nullptr;
  };
  const Device current = current_device();
  if (able(current)) return current;
  for (const Device& device : devices()) {
    if (able(device)) return device;
  }
  return current;
}

}  // namespace

Device Event::device() const { return Device(state_->device); }

bool Event::done() const {
  if (!state_->done()) return false;
  stream_->note_done(tick_);
  return true;
}

void Event::synchronize() const {
  refuse_wait_in_capture(nullptr, "Waiting");
  state_->synchronize(Interruptible::yes);
  stream_->note_done(tick_);
  Afterwards::of(state_->device).collect();
}

double Event::elapsed_time(const Event& end) const {
  if (!state_->timing || !end.state_->timing) {
    throw ValueError("elapsed_time needs two events that were recorded with timing=True.");
  }
  DeviceState& device = state_->device;
  if (&end.state_->device != &device) {
    throw ValueError("elapsed_time needs two events of one device, not of " + device.name +
                     " and " + end.state_->device.name + ".");
  }
  synchronize();
  end.synchronize();
  double milliseconds = 0;
  device.check(
      call(device.api.timing.elapsed, state_->handle(), end.state_->handle(), &milliseconds),
      "time the events");
  return milliseconds;
}

Stream::Stream(const Device& device, const StreamOptions& options)
    : Stream(Streams::of(device.state()).lease(options)) {}

Stream Stream::from_native(std::uint64_t handle, const std::optional<Device>& device,
                           std::shared_ptr<void> owner) {
  DeviceState& state = device ? device->state() : device_with_native_streams().state();
  // A current stream is alive, so its handle cannot be another's, and the driver need not be asked.
  if (handle != 0) {
    const Stream* current = current_scope().stream(Device(state));
    if (current != nullptr && current->state().published_as(handle)) return *current;
  }
  return Streams::of(state).adopt(handle, std::move(owner));
}

Device Stream::device() const { return Device(state_->device); }

std::uint64_t Stream::ptr() const {
  const auto native = state_->device.api.native.stream_handle;
  if (native == nullptr) return reinterpret_cast<std::uintptr_t>(state_->handle());
  const std::uint64_t handle = call(native, state_->handle());
  if (state_->index != 0 && !state_->borrowed)
    state_->publish(handle);  // No one captures the default.
  return handle;
}

bool Stream::done() const { return on_this_thread(*this).state().idle(); }

void Stream::synchronize() const {
  const Stream self = on_this_thread(*this);
  refuse_wait_in_capture(&self, "Waiting");
  self.state().synchronize(Interruptible::yes);
  Afterwards::of(state_->device).collect();
  self.rethrow_callback_error();
}

void Stream::rethrow_callback_error() const {
  if (const std::exception_ptr error = state_->take_callback_error()) std::rethrow_exception(error);
}

void Stream::wait(const Event& event) const {
  const Stream self = outside_capture(*this, "Waiting");
  if (!state_->device.reaches(event.state().device)) return event.synchronize();
  self.state().submit(WaitCommand{event.state().handle()});
}

void Stream::wait(const Stream& stream) const {
  const Stream self = outside_capture(*this, "Waiting");
  const Stream other = outside_capture(stream, "Waiting");
  self.state().wait({&other.state(), other.state().note_unseen_work()});
}

Event Stream::record(bool timing) const {
  const Stream self = outside_capture(*this, "Recording an event");
  const Tick tick = self.state().submitted();
  return {self.state().record(timing), self.state(), tick};
}

void Stream::add_callback(std::function<void()> callback) const {
  outside_capture(*this, "Adding a callback").state().add_callback(std::move(callback));
}

void Device::synchronize() const {
  refuse_wait_in_capture(nullptr, "Waiting");
  Afterwards::of(*state_).synchronize_device();
  if (const std::exception_ptr error = Streams::of(*state_).take_callback_error()) {
    std::rethrow_exception(error);
  }
}

}  // namespace headrace
