#include "headrace/mr/limiting.hpp"

#include "memory/refusals.hpp"
#include "memory/span.hpp"
#include "stream/afterwards.hpp"

namespace headrace::mr {

using namespace detail;

bool LimitingResourceAdaptor::admit(std::uint64_t bytes) {
  std::uint64_t before = allocated_;
  do {
    if (bytes > limit_ - before) return false;
  } while (!allocated_.compare_exchange_weak(before, before + bytes));
  return true;
}

Block LimitingResourceAdaptor::allocate(std::size_t bytes, const Stream& stream) {
  DeviceState& state = device().state();
  require_request(state, bytes, stream);
  const std::uint64_t size = round_up(std::min(bytes, 2 * max_block_bytes), block_alignment);
  bool admitted = admit(size);
  if (!admitted && size <= limit_ && !stream.state().captured()) {
    // Dropped buffers may be waiting for the device before they come back here.
    Afterwards::of(state).synchronize_device();
    admitted = admit(size);
  }
  if (!admitted) {
    MemoryStats figures = stats().value_or(MemoryStats{});
    figures.live_bytes = allocated_;
    figures.live_count = count_;
    refuse_memory(state, kind(), bytes, figures, limit_,
                  "the cap is that of a LimitingResourceAdaptor.", Obstacle::cap);
  }
  try {
    const Block block = upstream()->allocate(bytes, stream);
    ++count_;
    return block;
  } catch (...) {
    allocated_ -= size;
    throw;
  }
}

void LimitingResourceAdaptor::deallocate(const Block& block, const Stream& stream) noexcept {
  upstream()->deallocate(block, stream);
  allocated_ -= round_up(block.size, block_alignment);
  --count_;
}

}  // namespace headrace::mr
