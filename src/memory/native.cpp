#include "headrace/mr/native.hpp"

#include "headrace/detail/text.hpp"
#include "memory/from_driver.hpp"
#include "stream/streams.hpp"

namespace headrace::mr {

using namespace detail;

namespace {

// The state of the device's one allocator.
struct Allocator {
  explicit Allocator(DeviceState&) {}
  std::atomic<std::uint64_t> threshold{0};
  std::atomic<int> users{0};
};

void keep(DeviceState& device, std::uint64_t bytes) {
  device.check(call_waiting(device.api.memory.keep, device.handle(), bytes),
               "set how much its allocator keeps");
}

void free_on(StreamState& stream, const Block& block) noexcept {
  try {
    const hr_location start = location_of(block);
    stream.flush();
    call(stream.device.api.memory.free_on, stream.handle(), &start, block.size);
    stream.note_unseen_work();
  } catch (const std::exception&) {
    // The device has failed, and the next wait says so.
  }
}

bool takes_work(const StreamState& stream) noexcept {
  try {
    return !stream.captured() && !in_callback();
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

NativeMemoryResource::NativeMemoryResource(const Device& device, std::uint64_t initial_size,
                                           std::uint64_t release_threshold)
    : DirectMemoryResource(device), native_(device.state().has(HR_DEVICE_NATIVE_ALLOCATOR)) {
  if (!native_) return;
  DeviceState& state = device.state();
  keep(state, release_threshold);
  per_device<Allocator>(state).threshold = release_threshold;
  if (initial_size != 0) {
    const Stream stream(Streams::of(state).default_stream());
    deallocate(allocate(initial_size, stream), stream);
  }
  ++per_device<Allocator>(state).users;
}

NativeMemoryResource::~NativeMemoryResource() {
  DeviceState& state = device().state();
  if (!native_ || --per_device<Allocator>(state).users != 0) return;
  state.free_when_able(0, [&state] {
    if (per_device<Allocator>(state).users == 0) state.api.memory.keep(state.handle(), 0);
  });
}

Block NativeMemoryResource::allocate(std::size_t bytes, const Stream& stream) {
  if (!native_) return DirectMemoryResource::allocate(bytes, stream);
  DeviceState& state = device().state();
  require_request(state, bytes, stream);
  // An allocation on a capturing stream would be a node of the graph, with no memory behind it yet.
  const bool captured = stream.state().captured();
  const Stream on = captured ? Streams::of(state).lease({}) : stream;
  Block block = from_driver(*this, bytes, stream, [&] {
    hr_location start{sizeof start};
    const hr_status status = call(state.api.memory.allocate_on, on.state().handle(), bytes, &start);
    if (status != HR_OK) fail(status, state.name, concat("allocate ", size_text(bytes)));
    return start;
  });
  const Tick tick = on.state().note_unseen_work();
  if (captured) on.state().synchronize(tick, Interruptible::no);
  block.idle = captured;
  counter_.add(bytes);
  return block;
}

void NativeMemoryResource::deallocate(const Block& block, const Stream& stream) noexcept {
  if (!native_) return DirectMemoryResource::deallocate(block, stream);
  counter_.remove(block.size);
  if (takes_work(stream.state())) return free_on(stream.state(), block);
  DeviceState& state = device().state();
  Afterwards::of(state).set_aside(
      block.size, [&state, block] { free_on(Streams::of(state).default_stream(), block); });
}

void NativeMemoryResource::trim() {
  DirectMemoryResource::trim();
  if (!native_) return;
  DeviceState& state = device().state();
  keep(state, 0);
  keep(state, per_device<Allocator>(state).threshold);
}

}  // namespace headrace::mr
