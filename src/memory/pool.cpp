#include "headrace/mr/pool.hpp"

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "memory/pool_state.hpp"
#include "memory/refill.hpp"
#include "memory/refusals.hpp"

namespace headrace::mr {

using namespace detail;

namespace {

// From this size a free records an event, so that the block need not wait for later work.
constexpr std::uint64_t marked_bytes = 32 * mebibyte;

[[gnu::noinline]] void mark_if_able(StreamState& stream) noexcept {
  try {
    if (!stream.borrowed && !stream.captured()) stream.mark();
  } catch (const std::exception&) {
    // Whoever needs the event will record it, or meet the same failure.
  }
}

}  // namespace

std::string_view name_of(Backing backing) { return backing == Backing::slab ? "slab" : "virtual"; }

Backing parse_backing(std::string_view name) {
  for (const Backing backing : {Backing::virtual_memory, Backing::slab}) {
    if (name_of(backing) == name) return backing;
  }
  throw ValueError(concat("backing must be 'virtual' or 'slab', not '", name, "'."));
}

PoolMemoryResource::PoolMemoryResource(const Device& device, MemoryKind kind,
                                       const PoolOptions& options)
    : MemoryResource(device, kind) {
  require_kind(device.state(), kind);
  state_ = PoolState::create(device.state(), kind, nullptr, options);
}

PoolMemoryResource::PoolMemoryResource(const std::shared_ptr<MemoryResource>& upstream,
                                       const PoolOptions& options)
    : MemoryResource(require_upstream(upstream).device(), require_upstream(upstream).kind()),
      state_(PoolState::create(device().state(), kind(), upstream, options)) {}

Block PoolMemoryResource::allocate(std::size_t bytes, const Stream& stream) {
  Heap* heap = state_->heaps.find(stream.state());
  if (heap != nullptr && bytes - 1 < max_block_bytes && !forked()) [[likely]] {
    const std::lock_guard lock(heap->lock);
    if (Node* node = heap->find(bytes)) return heap->take(node, bytes);
  }
  return refill(*state_, bytes, stream);
}

void PoolMemoryResource::deallocate(const Block& block, const Stream& stream) noexcept {
  if (forked()) return;
  const Stamp stamp = stream.state().now();
  if (block.size >= marked_bytes && !stamp.stream->known_done(stamp.tick)) [[unlikely]] {
    mark_if_able(*stamp.stream);
  }
  Node* node = static_cast<Node*>(block.cookie);
  Heap& heap = *node->heap;
  const std::lock_guard lock(heap.lock);
  heap.give_back(node, block.size, stamp);
}

std::optional<MemoryStats> PoolMemoryResource::stats() const { return state_->stats(); }

void PoolMemoryResource::trim() {
  state_->trim();
  if (upstream() != nullptr) upstream()->trim();
  device().state().run_slow_frees();
}

Backing PoolMemoryResource::backing() const {
  return state_->supply->maps() ? Backing::virtual_memory : Backing::slab;
}

const std::shared_ptr<MemoryResource>& PoolMemoryResource::upstream() const {
  return state_->supply->upstream;
}

std::uint64_t PoolMemoryResource::peak_reserved_bytes() const {
  return state_->supply->peak_reserved();
}

}  // namespace headrace::mr
