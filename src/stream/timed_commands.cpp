#include "stream/timed_commands.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <thread>

#include "base/long_mutex.hpp"
#include "headrace/error.hpp"
#include "stream/command_entry.hpp"
#include "trace/timeline.hpp"

namespace headrace::detail {
namespace {

constexpr std::size_t commands_between_polls = 64;
constexpr std::chrono::microseconds poll_interval{50};
// For each stream. This is what bounds a trace's memory.
constexpr std::size_t max_timed_commands = 4096;
// How long a full stream may make no progress before its later commands go untimed.
constexpr Moment patience = 1'000'000'000;
// A driver may give elapsed times in single precision, so they are kept short.
constexpr Moment max_anchor_age = 250'000'000;
// Tying the clocks ends at this precision, or after so many tries, or after so long.
constexpr Moment anchor_precision = 30'000;
constexpr int anchor_tries = 8;
constexpr Moment anchor_patience = 100'000'000;

using TimingEvent = std::shared_ptr<EventState>;

// An event, and when it happened by the host's clock.
struct Anchor {
  TimingEvent event;
  Moment at = 0;
};

struct TimedCommand {
  TraceEntry entry;
  TimingEvent start;
  TimingEvent end;
};

// A stream's commands whose times are not known yet.
class StreamTimes {
 public:
  StreamTimes(StreamState& stream, Anchor anchor)
      : device_(stream.device), track_(track_of(stream)), anchor_(std::move(anchor)) {}

  /// False if the next command must go untimed.
  bool make_room(bool may_wait) {
    if (size() >= commands_between_polls) write_finished();
    if (size() < max_timed_commands) return true;
    if (!may_wait || stalled_) return false;
    const Unlocked unlocked;
    for (const Moment since = this_moment(); size() >= max_timed_commands; write_finished()) {
      if (this_moment() - since > patience) {
        stalled_ = true;
        return false;
      }
      std::this_thread::sleep_for(poll_interval);
    }
    return true;
  }

  void add(TimedCommand command) {
    const std::lock_guard lock(lock_);
    pending_.push_back(std::move(command));
  }

  void wait() {
    std::unique_lock lock(lock_);
    if (pending_.empty()) return;
    const TimingEvent last = pending_.back().end;
    lock.unlock();
    last->synchronize(Interruptible::yes);
  }

  void write_finished() {
    const std::lock_guard writing(writer_);
    for (TimedCommand* next = nullptr; (next = oldest()) != nullptr && next->end->done();) {
      anchor_.event->synchronize(Interruptible::no);
      const Moment start = moment_of(next->start);
      if (start - anchor_.at > max_anchor_age) anchor_ = {next->start, start};
      // Two threads' events may interleave on one stream, but spans of a row must not overlap.
      // Nor may clocks that have drifted apart put a command before it was issued.
      next->entry.shape = TraceEntry::Shape::span;
      next->entry.begin = std::max({start, written_until_, next->entry.issued});
      next->entry.end = written_until_ = std::max(moment_of(next->end), next->entry.begin);
      add_to_traces(track_, next->entry);
      stalled_ = false;
      const std::lock_guard lock(lock_);
      pending_.pop_front();
    }
  }

  void forget() {
    const std::lock_guard writing(writer_);
    const std::lock_guard lock(lock_);
    pending_.clear();
  }

 private:
  std::size_t size() {
    const std::lock_guard lock(lock_);
    return pending_.size();
  }

  // Only the writer removes commands, and adding to a deque moves none.
  TimedCommand* oldest() {
    const std::lock_guard lock(lock_);
    return pending_.empty() ? nullptr : &pending_.front();
  }

  Moment moment_of(const TimingEvent& event) const {
    double milliseconds = 0;
    device_.check(
        call(device_.api.timing.elapsed, anchor_.event->handle(), event->handle(), &milliseconds),
        "time a command");
    return anchor_.at + std::llround(milliseconds * 1e6);
  }

  DeviceState& device_;
  const Track track_;
  std::atomic<bool> stalled_{false};
  SpinLock lock_;
  std::deque<TimedCommand> pending_;

  LongMutex writer_;  // For the rest.
  Anchor anchor_;
  Moment written_until_ = 0;
};

hr_stream* idle_stream(DeviceState& device) {
  struct IdleStream {
    explicit IdleStream(DeviceState& /*device*/) {}
    std::atomic<hr_stream*> handle{nullptr};
  };
  std::atomic<hr_stream*>& idle = per_device<IdleStream>(device).handle;
  if (idle == nullptr) {
    hr_stream* made = nullptr;
    device.check(call(device.api.required.stream_create, device.handle(), 0, 0U, &made),
                 "create a stream");
    idle = made;
  }
  return idle;
}

TimingEvent record_time(DeviceState& device, hr_stream* stream) {
  auto event = std::make_shared<EventState>(device, true);
  device.check(call(device.api.required.event_record, event->handle(), stream), "record an event");
  return event;
}

// Even on an idle stream, an event happens some time between being recorded and being seen done.
// The narrowest such gap ties the clocks. Its end is taken, so no work shows before it was queued.
Anchor drop_anchor(DeviceState& device) {
  hr_stream* stream = idle_stream(device);
  const Unlocked unlocked;  // So that taking the interpreter's lock again is not counted.
  const Moment deadline = this_moment() + anchor_patience;
  Anchor best;
  Moment narrowest = std::numeric_limits<Moment>::max();
  for (int tries = 0; tries < anchor_tries && narrowest > anchor_precision; ++tries) {
    const Moment before = this_moment();
    TimingEvent event = record_time(device, stream);
    while (!event->done()) {
      // A driver may hold an idle stream up behind a stalled one.
      if (this_moment() > deadline) return best.event ? best : Anchor{event, this_moment()};
      // On a busy machine a thread that sleeps is back sooner than one that yields.
      if (this_moment() - before > anchor_precision) std::this_thread::sleep_for(poll_interval);
    }
    if (const Moment after = this_moment(); after - before < narrowest) {
      narrowest = after - before;
      best = {std::move(event), after};
    }
  }
  return best;
}

struct TimedStreams {
  SpinLock lock;
  std::map<const DeviceState*, Anchor> anchors;
  std::map<const StreamState*, std::shared_ptr<StreamTimes>> streams;
};

TimedStreams& timed_streams() {
  static auto& all = *new TimedStreams;
  return all;
}

std::shared_ptr<StreamTimes> times_of(StreamState& stream) {
  TimedStreams& all = timed_streams();
  std::unique_lock lock(all.lock);
  if (const auto found = all.streams.find(&stream); found != all.streams.end()) {
    return found->second;
  }
  if (!all.anchors.contains(&stream.device)) {
    lock.unlock();
    Anchor anchor = drop_anchor(stream.device);
    if (before_first_timing != nullptr) before_first_timing();
    lock.lock();
    all.anchors.try_emplace(&stream.device, std::move(anchor));
  }
  return all.streams
      .try_emplace(&stream, std::make_shared<StreamTimes>(stream, all.anchors[&stream.device]))
      .first->second;
}

// A vendor's profiler shows the command under the trace's name for it.
void execute_in_range(const Command& command, StreamState& stream, const std::string& name) {
  struct Range {
    ~Range() {
      if (pop != nullptr) pop();
    }
    void (*pop)();
  };
  const hr_profiler_extension& profiler = stream.device.api.profiler;
  if (profiler.push != nullptr) profiler.push(name.c_str());
  const Range range{profiler.pop};
  execute(command, stream.device, stream.handle());
}

}  // namespace

void (*before_first_timing)() = nullptr;

void execute_timed(const Command& command, StreamState& stream) {
  require_usable();
  DeviceState& device = stream.device;
  TraceEntry entry = entry_for(command);
  const std::shared_ptr<StreamTimes> times =
      device.api.timing.elapsed != nullptr ? times_of(stream) : nullptr;
  // A destructor may queue a wait, and must not be held up.
  if (times == nullptr || !times->make_room(!std::holds_alternative<WaitCommand>(command))) {
    execute_in_range(command, stream, entry.name);
    return add_to_traces(track_of(stream), entry);
  }
  TimingEvent start = record_time(device, stream.handle());
  execute_in_range(command, stream, entry.name);
  try {
    times->add({std::move(entry), std::move(start), record_time(device, stream.handle())});
  } catch (const std::exception&) {
    // The command is queued, so it must get its tick. A failed device is reported by the next wait.
  }
}

std::exception_ptr finish_timed_commands(bool wait) {
  TimedStreams& all = timed_streams();
  std::unique_lock lock(all.lock);
  const auto streams = all.streams;
  lock.unlock();
  std::exception_ptr failure;
  for (const auto& [stream, times] : streams) {
    try {
      if (wait) times->wait();
    } catch (const Error&) {
      if (!failure) failure = std::current_exception();
    }
    try {
      times->write_finished();
    } catch (const Error&) {
      times->forget();  // The device has failed, and will say so again.
    }
  }
  return failure;
}

void forget_timed_commands() {
  TimedStreams& all = timed_streams();
  const std::lock_guard lock(all.lock);
  all.streams.clear();
  all.anchors.clear();
}

}  // namespace headrace::detail
