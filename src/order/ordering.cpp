#include "order/ordering.hpp"

#include <algorithm>

#include "headrace/error.hpp"
#include "order/foreign_graph.hpp"

namespace headrace::detail {
namespace {

[[gnu::always_inline]] inline void find_conflicts(const Access& access, StreamState& stream,
                                                  Stamps& earlier) {
  if (access.allocation != nullptr && !access.allocation->born_for(stream))
    earlier.emplace_back(access.allocation->birth());
  UseTracker& uses = access.tracker(stream.device);
  if (!uses.only_used_by(stream)) uses.conflicts(access.tracked(), access.mode, &stream, earlier);
}

// Returns whether another library can see any of the memory, and lists the streams that it may use.
[[gnu::always_inline]] inline bool wait_for_all(std::span<const Access> accesses,
                                                StreamState& stream, StreamList& viewers) {
  bool visible = false;
  Stamps earlier;
  for (const Access& access : accesses) {
    if (access.empty()) continue;
    if (access.allocation == nullptr || access.allocation->visible()) {
      visible = true;
      if (access.allocation != nullptr) access.allocation->viewing_streams(viewers);
    }
    if (const Stream* owner = access.owner_stream;
        owner != nullptr && &owner->state() != &stream &&
        std::ranges::find(viewers, *owner) == viewers.end()) {
      viewers.emplace_back(*owner);
    }
    find_conflicts(access, stream, earlier);
  }
  for (const Stream& viewer : viewers) {
    StreamState& other = viewer.state();
    if (&other != &stream) stream.wait({&other, other.note_unseen_work()});
  }
  for (const Stamp& stamp : earlier) stream.wait(stamp);
  return visible;
}

// The work is queued, so a failure here must not keep the caller from holding what it uses.
[[gnu::noinline]] void mark_if_possible(StreamState& stream) {
  try {
    stream.mark_early();
  } catch (const Error&) {
    // Whoever needs the event will record it, or meet the same failure.
  }
}

}  // namespace

void add_conflicts(const Access& access, StreamState& stream, Stamps& earlier) {
  find_conflicts(access, stream, earlier);
}

bool Ordering::join_capture() {
  capture_ = stream_.capturing() ? std::static_pointer_cast<CaptureSink>(stream_.capture())
                                 : foreign_graph(stream_);
  if (capture_ == nullptr) return false;
  for (const Access& access : accesses_) {
    if (!access.empty()) capture_->use(access);
  }
  return true;
}

void Ordering::wait_for_others() {
  visible_ = wait_for_all(accesses_, stream_, viewers_);
  // The wait in finish cannot be interrupted, so that for earlier work comes now.
  if (visible_ && stream_.device.has(HR_DEVICE_HOST_ACCESSIBLE))
    stream_.synchronize(stream_.submitted(), Interruptible::yes);
}

void Ordering::let_others_follow(bool shared) {
  if (shared) mark_if_possible(stream_);
  if (visible_) stream_.flush();
  for (const Stream& viewer : viewers_) viewer.state().wait({&stream_, tick_});
  if (visible_ && stream_.device.has(HR_DEVICE_HOST_ACCESSIBLE))
    stream_.synchronize(tick_, Interruptible::no);
}

void Ordering::finish_part() noexcept {
  try {
    if (tick_ != 0) finish();
  } catch (const std::exception&) {
    // The uses are on record by then, and the caller reports the first failure.
  }
}

void wait_on_stream(const Access& access, StreamState& stream) {
  StreamList viewers;
  wait_for_all({&access, 1}, stream, viewers);
  stream.flush();
}

void wait_on_host(const Access& access) {
  if (access.empty()) return;
  Allocation& allocation = *access.allocation;
  Stamps earlier;
  if (allocation.birth().stream != nullptr) earlier.emplace_back(allocation.birth());
  allocation.uses().conflicts(access.tracked(), access.mode, nullptr, earlier);
  StreamList viewers;
  if (allocation.visible()) allocation.viewing_streams(viewers);
  for (const Stream& viewer : viewers) viewer.state().synchronize(Interruptible::yes);
  for (const Stamp& stamp : earlier) stamp.stream->synchronize(stamp.tick, Interruptible::yes);
}

}  // namespace headrace::detail
