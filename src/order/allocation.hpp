#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "headrace/foreign.hpp"
#include "memory/block.hpp"
#include "order/use_tracker.hpp"

namespace headrace::detail {

using StreamList = InlineVector<Stream, 4>;

/// The memory behind buffers and arrays, with the record of who uses it. Destroying it is safe at
/// any time: the memory is released behind every stream that used it.
class Allocation : public std::enable_shared_from_this<Allocation> {
 public:
  /// A block from `resource`, or none if `bytes` is 0.
  Allocation(std::shared_ptr<MemoryResource> resource, std::size_t bytes, Stream stream);
  /// Another library's memory, which is valid behind `ready`, if that names a stream.
  Allocation(DeviceState& home, MemoryKind memory, ByteRange addresses,
             std::shared_ptr<ForeignOwner> owner, const Stamp& ready);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  /// The live allocation whose published addresses include the whole range, or null.
  static std::shared_ptr<Allocation> find(DeviceState& device, ByteRange addresses);
  /// The record of all foreign memory of a device, by address.
  static UseTracker& foreign_uses(DeviceState& device);

  std::size_t size() const { return block_.size; }
  bool foreign() const { return resource_ == nullptr; }
  hr_location at(std::int64_t offset) const { return location_of(block_) + offset; }
  /// The offsets of addresses that lie inside it, as find promises.
  ByteRange offsets_of(ByteRange addresses) const {
    return {addresses.begin - block_.address, addresses.end - block_.address};
  }
  /// The address of a byte, for use outside the core. From then on, find knows the allocation.
  std::uint64_t publish(std::int64_t offset);

  UseTracker& uses() { return *uses_; }
  /// Turns offsets into the range under which uses() records them.
  ByteRange tracked(ByteRange offsets) const {
    return {base_ + offsets.begin, base_ + offsets.end};
  }
  /// Every use must follow this: the block's earlier life, or its producer's work.
  const Stamp& birth() const { return birth_; }
  /// Whether work on the stream does so without a wait.
  bool born_for(const StreamState& stream) const {
    return birth_.stream == &stream || birth_.stream == nullptr ||
           birth_.stream->known_done(birth_.tick);
  }

  /// Whether another library can see the memory, and so use it where the core cannot tell.
  bool visible() const { return viewers_.load(std::memory_order_acquire) != 0; }
  /// Adds the streams on which that may be happening.
  void viewing_streams(StreamList& streams);
  /// Another library starts or stops viewing the memory, on `stream` if that is known and lasts.
  void add_viewer(const std::optional<Stream>& stream);
  void remove_viewer(const std::optional<Stream>& stream);
  /// As add_viewer, for a viewer that never says when it stops. Only the first call counts.
  void add_lasting_viewer(const std::optional<Stream>& stream);
  /// A stream that the core cannot reach may use the memory, so it is released only after a wait
  /// for the whole device.
  void note_unknown_stream() { unknown_stream_ = true; }

  DeviceState& device;
  const MemoryKind kind;

 private:
  std::vector<Stamp> unfinished_uses();
  void release_owner();
  void release_block();

  std::shared_ptr<MemoryResource> resource_;
  std::optional<Stream> home_;
  std::shared_ptr<ForeignOwner> owner_;
  Block block_;
  Stamp birth_;
  UseTracker own_uses_;
  UseTracker* uses_ = &own_uses_;
  std::uint64_t base_ = 0;

  std::atomic<std::uint32_t> viewers_{0};
  std::atomic<bool> published_{false};
  std::atomic<bool> lasting_viewer_{false};
  std::atomic<bool> unknown_stream_{false};
  SpinLock viewers_lock_;
  std::vector<Stream> viewer_streams_;
};

}  // namespace headrace::detail
