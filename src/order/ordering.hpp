#pragma once

#include <span>

#include "order/allocation.hpp"

namespace headrace::detail {

/// One piece of memory that a command uses.
struct Access {
  /// Null for another library's memory that was never imported.
  Allocation* allocation;
  /// Offsets into the allocation; without one, addresses.
  ByteRange range;
  Mode mode;
  /// Without an allocation: the stream on which its library queues work, if that is known.
  const Stream* owner_stream = nullptr;
};

/// Puts some work in its place among all other uses of its memory.
class Ordering {
 public:
  /// Makes `stream` wait for the uses that conflict with the accesses, which it borrows.
  Ordering(StreamState& stream, std::span<const Access> accesses);

  /// Records that the work was queued, up to `tick`. If other code on the host can see the memory,
  /// waits for the work, since that code has no stream to wait on.
  void finish(Tick tick);

 private:
  StreamState& stream_;
  std::span<const Access> accesses_;
  StreamList viewers_;  // Streams on which other libraries may use the memory.
  bool visible_ = false;
};

/// The path of every launch, copy and fill: ordered, then submitted.
inline Tick submit_ordered(StreamState& stream, const Command& command,
                           std::span<const Access> accesses) {
  Ordering ordering(stream, accesses);
  const Tick tick = stream.submit(command);
  ordering.finish(tick);
  return tick;
}

/// Waits on the host until the CPU may make this access to an allocation.
void wait_on_host(const Access& access);

}  // namespace headrace::detail
