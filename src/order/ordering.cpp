#include "order/ordering.hpp"

#include <algorithm>

namespace headrace::detail {
namespace {

UseTracker& tracker(const Access& access, DeviceState& device) {
  return access.allocation != nullptr ? access.allocation->uses()
                                      : Allocation::foreign_uses(device);
}

ByteRange tracked(const Access& access) {
  return access.allocation != nullptr ? access.allocation->tracked(access.range) : access.range;
}

bool empty(const Access& access) { return access.range.begin == access.range.end; }

}  // namespace

Ordering::Ordering(StreamState& stream, std::span<const Access> accesses)
    : stream_(stream), accesses_(accesses) {
  Stamps earlier;
  for (const Access& access : accesses) {
    if (empty(access)) continue;
    if (Allocation* allocation = access.allocation) {
      const Stamp& birth = allocation->birth();
      if (birth.stream != &stream && birth.stream != nullptr) stream.wait(birth);
      if (allocation->visible()) {
        visible_ = true;
        allocation->viewing_streams(viewers_);
      }
    } else {
      visible_ = true;
    }
    if (const Stream* owner = access.owner_stream;
        owner != nullptr && &owner->state() != &stream &&
        std::ranges::find(viewers_, *owner) == viewers_.end()) {
      viewers_.emplace_back(*owner);
    }
    UseTracker& uses = tracker(access, stream.device);
    if (!uses.only_used_by(stream)) uses.conflicts(tracked(access), access.mode, &stream, earlier);
  }
  for (const Stream& viewer : viewers_) {
    StreamState& other = viewer.state();
    if (&other != &stream) stream.wait({&other, other.note_unseen_work()});
  }
  for (const Stamp& stamp : earlier) stream.wait(stamp);
}

void Ordering::finish(Tick tick) {
  const Stamp stamp{&stream_, tick};
  bool shared = false;
  for (const Access& access : accesses_) {
    if (empty(access)) continue;
    shared |= tracker(access, stream_.device).note(tracked(access), access.mode, stamp);
  }
  if (shared) stream_.mark();
  for (const Stream& viewer : viewers_) viewer.state().wait(stamp);
  if (visible_ && stream_.device.has(HR_DEVICE_HOST_ACCESSIBLE)) {
    stream_.synchronize(tick, Interruptible::no);
  }
}

void wait_on_host(const Access& access) {
  if (empty(access)) return;
  Allocation& allocation = *access.allocation;
  Stamps earlier;
  if (allocation.birth().stream != nullptr) earlier.emplace_back(allocation.birth());
  allocation.uses().conflicts(tracked(access), access.mode, nullptr, earlier);
  StreamList viewers;
  if (allocation.visible()) allocation.viewing_streams(viewers);
  for (const Stream& viewer : viewers) viewer.state().synchronize(Interruptible::yes);
  for (const Stamp& stamp : earlier) stamp.stream->synchronize(stamp.tick, Interruptible::yes);
}

}  // namespace headrace::detail
