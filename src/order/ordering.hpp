#pragma once

#include <span>

#include "order/allocation.hpp"
#include "order/capture.hpp"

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

  bool empty() const { return range.begin == range.end; }
  UseTracker& tracker(DeviceState& device) const {
    return allocation != nullptr ? allocation->uses() : Allocation::foreign_uses(device);
  }
  /// The range as its tracker records it.
  ByteRange tracked() const { return allocation != nullptr ? allocation->tracked(range) : range; }
  /// Whether the stream's own order is certain to be all that it needs.
  bool private_to(const StreamState& stream) const {
    return allocation != nullptr && owner_stream == nullptr && !allocation->visible() &&
           allocation->born_for(stream) && allocation->uses().only_used_by(stream);
  }
};

/// The path of every launch, copy and fill: it puts one piece of work, of one command or several,
/// in its place among all other uses of its memory. It borrows the accesses.
class Ordering {
 public:
  /// Makes `stream` wait for the uses that conflict. If the stream is being captured, by Headrace
  /// or by another library, the graph takes the work instead.
  [[gnu::always_inline]] Ordering(StreamState& stream, std::span<const Access> accesses)
      : stream_(stream), accesses_(accesses) {
    if ((stream.capturing() || stream.captured()) && join_capture()) return;
    for (const Access& access : accesses) {
      if (!access.private_to(stream)) {
        wait_for_others();
        break;
      }
    }
  }

  DeviceState& device() const { return stream_.device; }
  /// The graph that takes the work, or null. Give it what the commands need before submitting them.
  CaptureSink* capture() const { return capture_.get(); }
  /// Code that the core cannot see may use what the work uses.
  void note_visible() { visible_ = true; }

  /// If a command fails, those before it still run, and so are recorded as by finish.
  void submit(const auto& command) {
    if (capture_ != nullptr) [[unlikely]] {
      capture_->take(command);
      return;
    }
    try {
      tick_ = stream_.submit(command);
    } catch (...) {
      finish_part();
      throw;
    }
  }

  /// Records the uses, and returns the work's last tick, or 0 if it was captured. If other code on
  /// the host can see the memory, waits for the work, since that code has no stream to wait on.
  [[gnu::always_inline]] Tick finish() {
    if (capture_ != nullptr) return 0;
    bool shared = false;
    for (const Access& access : accesses_) {
      if (access.empty()) continue;
      shared |=
          access.tracker(stream_.device).note(access.tracked(), access.mode, {&stream_, tick_});
    }
    if (shared || visible_ || !viewers_.empty()) let_others_follow(shared);
    return tick_;
  }

 private:
  /// False if the capture has just ended.
  bool join_capture();
  void wait_for_others();
  void let_others_follow(bool shared);
  void finish_part() noexcept;

  StreamState& stream_;
  std::span<const Access> accesses_;
  std::shared_ptr<CaptureSink> capture_;
  StreamList viewers_;  // Streams on which other libraries may use the memory.
  bool visible_ = false;
  Tick tick_ = 0;
};

/// Adds the unfinished work on other streams that the access must follow.
void add_conflicts(const Access& access, StreamState& stream, Stamps& earlier);

/// Only the waiting, for an access that the core does not record: it will be over before the call
/// returns, or is another library's.
void wait_on_stream(const Access& access, StreamState& stream);

/// Waits on the host until the CPU may make this access to an allocation.
void wait_on_host(const Access& access);

}  // namespace headrace::detail
