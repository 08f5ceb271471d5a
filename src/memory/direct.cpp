#include "headrace/mr/direct.hpp"

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "memory/block.hpp"
#include "stream/afterwards.hpp"

namespace headrace::mr {

using namespace detail;

DirectMemoryResource::DirectMemoryResource(const Device& device, MemoryKind kind)
    : MemoryResource(device, kind) {
  if (!device.state().offers(kind)) {
    throw UnsupportedError(concat(device.state().name, " has no ", name_of(kind), " memory."));
  }
}

Block DirectMemoryResource::allocate(std::size_t bytes, const Stream& /*stream*/) {
  DeviceState& state = device().state();
  Afterwards::of(state).collect();
  state.run_slow_frees();
  Block block;
  try {
    block = block_at(state.allocate(kind(), bytes), bytes);
  } catch (const OutOfMemoryError&) {
    if (state.info.total_memory != 0 && bytes > state.info.total_memory) throw;
    Afterwards::of(state).synchronize_device();
    block = block_at(state.allocate(kind(), bytes), bytes);
  }
  block.idle = true;
  return block;
}

void DirectMemoryResource::deallocate(const Block& block, const Stream& stream) noexcept {
  DeviceState& state = device().state();
  Afterwards::of(state).add({stream.state().now()}, block.size, [&state, kind = kind(), block] {
    state.free(kind, location_of(block), block.size);
  });
}

}  // namespace headrace::mr
