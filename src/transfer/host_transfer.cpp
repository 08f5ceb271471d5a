#include "transfer/host_transfer.hpp"

#include <algorithm>
#include <memory>

#include "array/access.hpp"
#include "headrace/error.hpp"
#include "stream/command_entry.hpp"
#include "trace/timeline.hpp"
#include "transfer/copy_wait.hpp"
#include "transfer/striped.hpp"

namespace headrace::detail {
namespace {

// Bounds the scratch memory for host data that is not dense, where the engine does not take it.
constexpr std::size_t max_scratch = 4 << 20;

void refuse_captured(const StreamState& stream) {
  if (!stream.capturing() && !stream.captured()) return;
  throw Error(
      "This copy to or from the host is not possible inside a capture, whose work is only "
      "recorded. Do it before the block, or after launching the graph.");
}

// Waiting on the host first keeps a stalled stream from holding lanes, or the device's copy engine.
void wait_for_turn(const Access& access, StreamState& stream) {
  wait_on_stream(access, stream);
  stream.synchronize(Interruptible::yes);
}

void send(const Buffer& to, const std::byte* from, StreamState& stream) {
  const Access access = access_to(to, Mode::write);
  const HostSide host =
      stream.device.api.wait.write != nullptr ? HostSide::released : HostSide::kept;
  Ordering ordering(stream, {&access, 1});
  ordering.submit(UploadCommand{location_of(to), from, to.nbytes(), host});
  const Tick tick = ordering.finish();
  if (host == HostSide::kept) wait_for_copy(stream, tick);
}

void fetch(std::byte* to, const Buffer& from, StreamState& stream) {
  const Access access = access_to(from, Mode::read);
  wait_on_stream(access, stream);
  // Once the copy is queued the wait cannot be interrupted, so any long part of it comes first.
  if (!stream.known_done(stream.submitted())) stream.synchronize(Interruptible::yes);
  const HostSide host =
      stream.device.api.wait.read != nullptr ? HostSide::released : HostSide::kept;
  const Tick before = stream.submitted();
  const Tick tick = stream.submit(DownloadCommand{to, location_of(from), from.nbytes(), host});
  if (host == HostSide::kept) return wait_for_copy(stream, tick);
  // Another thread's command that got its tick in between may have been queued behind the copy.
  stream.note_done(tick == before + 1 ? tick : before);
}

// A striped copy is the CPU's work as much as any stream's.
template <class Copy>
void traced_on_host(const char* name, const Buffer& buffer, Copy copy) {
  if (!tracing()) return copy();
  TraceEntry entry = copy_entry(name, buffer.nbytes());
  copy();
  entry.shape = TraceEntry::Shape::span;
  entry.end = this_moment();
  add_to_traces(track_of_thread(buffer.allocation().device), entry);
}

template <class Copy>
void through_scratch(const Buffer& buffer, Copy copy) {
  const std::size_t total = buffer.nbytes();
  const auto scratch = std::make_unique_for_overwrite<std::byte[]>(std::min(total, max_scratch));
  for (std::size_t begin = 0; begin < total; begin += max_scratch) {
    copy(begin, buffer.slice(begin, std::min(max_scratch, total - begin)), scratch.get());
  }
}

}  // namespace

void upload(const Buffer& to, const HostSource& from, StreamState& stream) {
  if (to.nbytes() == 0) return;
  refuse_captured(stream);
  if (worth_striping(to)) {
    wait_for_turn(access_to(to, Mode::write), stream);
    const Unlocked unlocked;
    return traced_on_host("upload", to, [&] { striped_upload(to, from); });
  }
  if (from.dense() != nullptr) return send(to, from.dense(), stream);
  through_scratch(to, [&](std::size_t begin, const Buffer& part, std::byte* scratch) {
    from.gather(begin, part.nbytes(), scratch, /*uncached=*/false);
    send(part, scratch, stream);
  });
}

void download(const HostTarget& to, const Buffer& from, StreamState& stream) {
  if (from.nbytes() == 0) return;
  refuse_captured(stream);
  if (worth_striping(from)) {
    wait_for_turn(access_to(from, Mode::read), stream);
    const Unlocked unlocked;
    return traced_on_host("download", from, [&] { striped_download(to, from); });
  }
  if (to.dense() != nullptr) return fetch(to.dense(), from, stream);
  through_scratch(from, [&](std::size_t begin, const Buffer& part, std::byte* scratch) {
    fetch(scratch, part, stream);
    to.scatter(begin, part.nbytes(), scratch);
  });
}

}  // namespace headrace::detail
