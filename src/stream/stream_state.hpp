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
#include "stream/recorder.hpp"
#include "trace/timeline.hpp"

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
  /// Points an idle stream at another; returns the old handle.
  hr_stream* rebind(hr_stream* handle) { return handle_.exchange(handle); }

  /// The one point through which all work reaches a device. While a batch is open, a command may be
  /// held back, though it has its tick.
  Tick submit(const Command& command);
  /// The caller has made sure that no other library is capturing the stream.
  Tick submit(const Launching auto& command) {
    if (tracing() || batcher_.load(std::memory_order_acquire) != nullptr) {
      hand_on(command);
    } else {
      execute(command, device, handle());
    }
    return advance();
  }
  /// Hands the plug-in what a batch holds back. Call it before anything but the core uses the
  /// stream, or memory that was freed on it.
  void flush() {
    if (Recorder* batcher = batcher_.load(std::memory_order_acquire)) batcher->flush();
  }
  void set_batcher(Recorder* batcher) { batcher_.store(batcher, std::memory_order_release); }
  /// Advances the clock for work that was queued by another way than submit, as by another library.
  Tick note_unseen_work();

  /// Whether Headrace is capturing the stream. The core's own waits and events still run on it.
  bool capturing() const { return capturing_.load(std::memory_order_acquire); }
  std::shared_ptr<Recorder> capture();
  /// Null ends the capture. False if another is going on.
  bool set_capture(std::shared_ptr<Recorder> capture);

  /// From now on another library may have the stream's handle.
  void publish(std::uint64_t native_handle) {
    published_.store(native_handle, std::memory_order_relaxed);
  }
  bool published_as(std::uint64_t native_handle) const {
    return published_.load(std::memory_order_relaxed) == native_handle;
  }
  /// A handle is good only as long as its lease.
  void end_publication() { published_.store(0, std::memory_order_relaxed); }
  bool published() const { return borrowed || !published_as(0); }
  /// Whether another library is recording the stream into a graph. The stream must still exist.
  bool captured() const { return published() && ask_captured(); }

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
  /// As mark, unless that would cut a batch short.
  void mark_early() {
    if (batcher_.load(std::memory_order_relaxed) == nullptr) mark();
  }
  /// Asks the device whether everything has finished, unseen work included.
  bool idle();
  /// Learns how far the device has come, from the events already recorded.
  void poll();

  /// Later work on this stream follows the stamp. The caller waits only if the device cannot.
  void wait(const Stamp& stamp);
  /// Whether this stream's later work is already known to follow the stamp.
  bool follows(const Stamp& stamp);

  /// Waits on the host for one tick.
  void synchronize(Tick tick, Interruptible interruptible);
  /// Waits on the host for everything, unseen work included.
  void synchronize(Interruptible interruptible);

  std::shared_ptr<EventState> record(bool timing);

  void add_callback(std::function<void()> callback);
  /// Keeps the first failure that had no caller to go to, such as a callback's.
  void keep_error(const std::exception_ptr& error);
  /// Takes that failure; null if there was none.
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

  bool ask_captured() const;
  void refuse_if_captured() const;
  void hand_on(const Command& command);
  Tick advance() {
    const Tick tick = submitted_.fetch_add(1, std::memory_order_acq_rel) + 1;
    if (borrowed) mark();
    return tick;
  }
  /// The earliest event that covers the tick; none if that is known to be done.
  Mark mark_for(Tick tick);
  void thin_marks();

  std::atomic<hr_stream*> handle_;
  std::atomic<Tick> submitted_{0};
  std::atomic<Tick> completed_{0};
  std::atomic<Recorder*> batcher_{nullptr};
  std::atomic<bool> capturing_{false};
  std::atomic<std::uint64_t> published_{0};

  SpinLock lock_;
  std::deque<Mark> marks_;       // In order of tick.
  std::vector<Stamp> followed_;  // The latest tick waited for, for each other stream.
  std::exception_ptr callback_error_;
  std::shared_ptr<Recorder> capture_;
};

}  // namespace headrace::detail
