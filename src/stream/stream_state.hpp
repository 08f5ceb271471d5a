#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "base/spin_lock.hpp"
#include "stream/command.hpp"
#include "stream/event_state.hpp"

namespace headrace::detail {

/// A position in a stream's work: the number of commands that the plug-in had accepted.
using Tick = std::uint64_t;

class StreamState;

/// The work on a stream up to and including a tick.
struct Stamp {
  StreamState* stream = nullptr;
  Tick tick = 0;
};

/// A stream and its clock. It lasts as long as the process, and its clock runs on from one lease to
/// the next, so a Stamp needs no ownership and never goes stale.
class StreamState {
 public:
  StreamState(DeviceState& owner, hr_stream* handle, std::size_t position, bool is_borrowed)
      : device(owner), index(position), borrowed(is_borrowed), handle_(handle) {}

  hr_stream* handle() const { return handle_.load(std::memory_order_relaxed); }
  /// Points an idle borrowed stream at another; returns the old handle.
  hr_stream* rebind(hr_stream* handle) { return handle_.exchange(handle); }

  /// The one point through which all work reaches a device.
  Tick submit(const Command& command);
  /// Advances the clock for work that was queued by another way than submit, as by another library.
  Tick note_unseen_work();
  /// Whether another library is recording the stream into a graph. The stream must still exist.
  bool captured() const;

  /// The clock advances once the plug-in has returned, so an event recorded after reading it covers
  /// every tick up to the one read.
  Tick submitted() const { return submitted_.load(std::memory_order_acquire); }
  Stamp now() { return {this, submitted()}; }
  /// These two call no plug-in, so they may lag.
  Tick completed() const { return completed_.load(std::memory_order_acquire); }
  bool known_done(Tick tick) const { return tick <= completed(); }
  void note_done(Tick tick);

  /// Asks the device, recording an event first if none covers the tick.
  bool done(Tick tick);
  /// Records an event now, so that a later wait for the work so far waits for nothing newer.
  void mark();
  /// Learns how far the device has come, from the events already recorded.
  void poll();

  /// Later work on this stream waits for the stamp: on the device if it is the same one.
  void wait(const Stamp& stamp);
  /// Whether this stream's later work is already known to follow the stamp.
  bool follows(const Stamp& stamp);

  /// Waits on the host for one tick.
  void synchronize(Tick tick, Interruptible interruptible);
  /// Waits on the host for everything, unseen work included.
  void synchronize(Interruptible interruptible);

  std::shared_ptr<EventState> record(bool timing);

  void add_callback(std::function<void()> callback);
  /// The first exception that a callback threw since the last call, or null.
  std::exception_ptr take_callback_error();

  DeviceState& device;
  const std::size_t index;  ///< Among the device's streams, from 0 without gaps.
  /// Another library's stream. It may be gone at any time after a call that was given it, so every
  /// tick is covered by an event at once, and later only those events are used.
  const bool borrowed;

 private:
  struct Mark {
    Tick tick = 0;
    std::shared_ptr<EventState> event;
  };

  Tick advance();
  /// The earliest event that covers the tick; none if that is known to be done.
  Mark mark_for(Tick tick);
  void thin_marks();

  std::atomic<hr_stream*> handle_;
  std::atomic<Tick> submitted_{0};
  std::atomic<Tick> completed_{0};

  SpinLock lock_;
  std::deque<Mark> marks_;       // In order of tick.
  std::vector<Stamp> followed_;  // The latest tick waited for, for each other stream.
  std::exception_ptr callback_error_;
};

}  // namespace headrace::detail
