#include "stream/stream_state.hpp"

#include <algorithm>
#include <utility>

#include "headrace/error.hpp"
#include "stream/timed_commands.hpp"

namespace headrace::detail {
namespace {

constexpr std::size_t max_marks = 128;

}  // namespace

bool StreamState::ask_captured() const {
  const auto is_capturing = device.api.native.stream_is_capturing;
  std::int32_t capturing = 0;
  if (is_capturing == nullptr) return false;
  device.check(call(is_capturing, handle(), &capturing), "use a foreign stream");
  return capturing != 0;
}

// An event or a wait would become part of that graph, and order nothing.
void StreamState::refuse_if_captured() const {
  if (!captured()) return;
  throw Error(
      "Another library is capturing a stream that this call would have to wait for or be ordered "
      "against. Inside a capture, only launch, fill and copy on the device, and pass that stream.");
}

void StreamState::hand_on(const Command& command) {
  if (tracing()) [[unlikely]] {
    flush();  // A group could only be timed as a whole.
    return execute_timed(command, *this);
  }
  Recorder* batcher = batcher_.load(std::memory_order_acquire);
  if (batcher == nullptr || !batcher->take(command)) execute(command, device, handle());
}

Tick StreamState::submit(const Command& command) {
  refuse_if_captured();
  hand_on(command);
  return advance();
}

Tick StreamState::note_unseen_work() {
  refuse_if_captured();
  flush();
  return advance();
}

std::shared_ptr<Recorder> StreamState::capture() {
  const std::lock_guard lock(lock_);
  return capture_;
}

bool StreamState::set_capture(std::shared_ptr<Recorder> capture) {
  const std::lock_guard lock(lock_);
  if (capture != nullptr && capture_ != nullptr) return false;
  capture_.swap(capture);
  capturing_.store(capture_ != nullptr, std::memory_order_release);
  return true;
}

void StreamState::note_done(Tick tick) {
  if (known_done(tick)) return;
  const std::lock_guard lock(lock_);
  if (!known_done(tick)) completed_.store(tick, std::memory_order_release);
  while (!marks_.empty() && marks_.front().tick <= tick) marks_.pop_front();
}

std::shared_ptr<EventState> StreamState::record(bool timing) {
  refuse_if_captured();
  flush();
  auto event = std::make_shared<EventState>(device, timing);
  device.check(call(device.api.required.event_record, event->handle(), handle()),
               "record an event");
  return event;
}

StreamState::Mark StreamState::mark_for(Tick tick) {
  {
    const std::lock_guard lock(lock_);
    if (known_done(tick)) return {};
    if (!marks_.empty() && marks_.back().tick >= tick) {
      return *std::ranges::lower_bound(marks_, tick, {}, &Mark::tick);
    }
  }
  const Tick covered = submitted();
  Mark made{covered, record(false)};
  bool crowded = false;
  {
    const std::lock_guard lock(lock_);
    if (marks_.empty() || marks_.back().tick < covered) marks_.push_back(made);
    crowded = marks_.size() >= max_marks;
  }
  if (crowded) thin_marks();
  return made;
}

void StreamState::mark() { mark_for(submitted()); }

// A dropped event's ticks are covered by the next, so the newest always stays.
void StreamState::thin_marks() {
  poll();
  const std::lock_guard lock(lock_);
  if (marks_.size() <= max_marks / 2) return;
  std::deque<Mark> kept;
  for (std::size_t i = (marks_.size() - 1) % 2; i < marks_.size(); i += 2) {
    kept.push_back(std::move(marks_[i]));
  }
  marks_.swap(kept);
}

void StreamState::poll() {
  // The newest event, then ever older ones: a few queries find at least half of what has finished.
  for (std::size_t count = max_marks; count > 0; count /= 2) {
    Mark candidate;
    {
      const std::lock_guard lock(lock_);
      count = std::min(count, marks_.size());
      if (count == 0) return;
      candidate = marks_[count - 1];
    }
    if (candidate.event->done()) return note_done(candidate.tick);
  }
}

bool StreamState::done(Tick tick) {
  if (known_done(tick)) return true;
  const Mark mark = mark_for(tick);
  if (mark.event != nullptr && !mark.event->done()) return false;
  note_done(mark.tick);
  return true;
}

bool StreamState::idle() {
  const Tick tick = submitted();
  const auto ask = device.api.wait.stream;
  if (ask == nullptr) return done(tick);
  refuse_if_captured();
  flush();
  if (!device.check_ready(call(ask, handle(), std::uint64_t{0}), "finish its work")) return false;
  note_done(tick);
  return true;
}

bool StreamState::follows(const Stamp& stamp) {
  if (stamp.stream == this || stamp.stream->known_done(stamp.tick)) return true;
  const std::lock_guard lock(lock_);
  const auto found = std::ranges::find(followed_, stamp.stream, &Stamp::stream);
  return found != followed_.end() && found->tick >= stamp.tick;
}

void StreamState::wait(const Stamp& stamp) {
  if (follows(stamp)) return;
  StreamState& other = *stamp.stream;
  if (!device.reaches(other.device) || captured())
    return other.synchronize(stamp.tick, Interruptible::yes);
  const Mark mark = other.mark_for(stamp.tick);
  if (mark.event == nullptr) return;
  submit(WaitCommand{mark.event->handle(), &other});

  const std::lock_guard lock(lock_);
  std::erase_if(followed_, [&](const Stamp& old) {
    return old.stream == &other || old.stream->known_done(old.tick);
  });
  followed_.push_back({&other, mark.tick});
}

void StreamState::synchronize(Tick tick, Interruptible interruptible) {
  const Mark mark = mark_for(tick);
  if (mark.event == nullptr) return;
  mark.event->synchronize(interruptible);
  note_done(mark.tick);
}

void StreamState::synchronize(Interruptible interruptible) {
  const auto wait_for_stream = device.api.wait.stream;
  if (wait_for_stream == nullptr) return synchronize(note_unseen_work(), interruptible);
  refuse_if_captured();
  const Tick tick = submitted();
  flush();
  if (!device.check_ready(call_waiting(wait_for_stream, handle(), wait_slice_ns),
                          "finish its work")) {
    // An event fixes the goal of a long wait, which other threads' work would keep moving.
    synchronize(note_unseen_work(), interruptible);
  }
  note_done(tick);
}

void StreamState::add_callback(std::function<void()> callback) {
  struct Pending {
    Pending(StreamState& on, std::function<void()> run) : stream(on), function(std::move(run)) {
      ++hazards;
    }
    ~Pending() {
      function = nullptr;  // Its captures may need the interpreter's lock too.
      --hazards;
    }
    StreamState& stream;
    std::function<void()> function;
  };
  const hr_callback trampoline = [](void* context, hr_status status) {
    set_in_callback(true);
    {
      const std::unique_ptr<Pending> pending(static_cast<Pending*>(context));
      try {
        if (status == HR_OK) pending->function();
      } catch (...) {
        pending->stream.keep_error(std::current_exception());
      }
    }
    set_in_callback(false);
  };
  refuse_if_captured();
  auto pending = std::make_unique<Pending>(*this, std::move(callback));
  hand_on(CallbackCommand{trampoline, pending.get()});
  // The plug-in has it now, whatever advance throws.
  [[maybe_unused]] const Pending* const queued = pending.release();
  advance();
}

void StreamState::keep_error(const std::exception_ptr& error) {
  const std::lock_guard lock(lock_);
  if (!callback_error_) callback_error_ = error;
}

std::exception_ptr StreamState::take_callback_error() {
  const std::lock_guard lock(lock_);
  return std::exchange(callback_error_, nullptr);
}

}  // namespace headrace::detail
