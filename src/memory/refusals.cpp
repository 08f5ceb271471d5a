#include "memory/refusals.hpp"

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "memory/span.hpp"
#include "stream/stream_state.hpp"

namespace headrace::detail {
namespace {

std::string free_memory_text(DeviceState& device) {
  try {
    const MemoryInfo info = Device(device).memory_info();
    return concat("The device has ", size_text(info.free), " free of ", size_text(info.total), ".");
  } catch (const Error&) {
    return "The device's free memory is unknown.";
  }
}

const char* advice(const DeviceState& device, MemoryKind kind, std::uint64_t bytes,
                   const MemoryStats& stats, std::optional<std::uint64_t> cap, Obstacle obstacle) {
  if (bytes > capacity(device, kind)) {
    return "That is more than the whole device: check the size, or work in pieces.";
  }
  if (cap && bytes > *cap) return "That is more than the cap: raise it, or work in pieces.";
  if (cap && round_up(bytes, block_alignment) > *cap) {
    return "A block counts as a multiple of 256 bytes, which is more than the cap: raise it.";
  }
  if (stats.live_count == 0 && obstacle != Obstacle::cap) {
    return "Nothing here is live: check the size, work in pieces, or free what other resources, "
           "libraries and processes hold.";
  }
  if (stats.reserved_bytes >= stats.live_bytes + bytes && stats.largest_free_block < bytes &&
      (!cap || stats.live_bytes + bytes <= *cap)) {
    return "Live blocks split the free memory into smaller pieces: drop some, or allocate the "
           "long-lived ones first.";
  }
  return obstacle == Obstacle::cap
             ? "Drop buffers that are no longer needed, or raise the cap."
             : "Drop buffers that are no longer needed, or empty other libraries' caches.";
}

}  // namespace

std::uint64_t capacity(const DeviceState& device, MemoryKind kind) {
  const bool bounded = kind == MemoryKind::device || device.has(HR_DEVICE_HOST_ACCESSIBLE);
  const std::uint64_t total = device.info.total_memory;
  return bounded && total != 0 ? std::min(total, max_block_bytes) : max_block_bytes;
}

void require_kind(const DeviceState& device, MemoryKind kind) {
  if (!device.offers(kind)) {
    throw UnsupportedError(
        concat(device.name, " has no ", name_of(kind), " memory. Use its device memory."));
  }
}

void require_request(const DeviceState& device, std::uint64_t bytes, const Stream& stream) {
  require_usable();
  if (bytes == 0) throw ValueError("A memory resource cannot allocate 0 bytes. Ask for 1 or more.");
  if (const DeviceState& other = stream.state().device; &other != &device) {
    throw ValueError(concat("The stream is of ", other.name, ", but the memory resource is of ",
                            device.name, ". Pass a stream of ", device.name, "."));
  }
}

MemoryResource& require_upstream(const std::shared_ptr<MemoryResource>& upstream) {
  if (upstream == nullptr) throw ValueError("The upstream is null. Pass a memory resource.");
  return *upstream;
}

void refuse_memory(DeviceState& device, MemoryKind kind, std::uint64_t bytes,
                   const MemoryStats& stats, std::optional<std::uint64_t> cap,
                   const std::string& reason, Obstacle obstacle) {
  throw OutOfMemoryError(
      concat(device.name, " is out of memory: requested ", size_text(bytes),
             bytes < 1024 ? "" : concat(" (", bytes, " bytes)"), " of ", name_of(kind),
             " memory, with ", size_text(stats.live_bytes), " live in ", stats.live_count,
             stats.live_count == 1 ? " block, " : " blocks, ", size_text(stats.reserved_bytes),
             " reserved, a largest free block of ", size_text(stats.largest_free_block), " and ",
             cap ? "a cap of " + size_text(*cap) : "no cap", ". ", free_memory_text(device), " ",
             advice(device, kind, bytes, stats, cap, obstacle),
             reason.empty() ? "" : "\nCause: " + reason));
}

}  // namespace headrace::detail
