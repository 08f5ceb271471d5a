#include "transfer/striped.hpp"

#include <algorithm>
#include <atomic>

#include "array/access.hpp"
#include "base/cpus.hpp"
#include "transfer/lanes.hpp"
#include "transfer/tuning.hpp"
#include "transfer/workers.hpp"

namespace headrace::detail {
namespace {

struct Piece {
  std::size_t begin = 0;
  std::size_t size = 0;
  explicit operator bool() const { return size != 0; }
};

// Hands out a copy's pieces to whichever thread asks next.
class Pieces {
 public:
  explicit Pieces(std::size_t bytes) : bytes_(bytes) {
    const std::size_t most = std::min<std::size_t>(cpu_count(), tuning::max_threads);
    // Several pieces a thread, so that the device's copies overlap the host's.
    size_ = std::clamp(bytes / (4 * most) / 4096 * 4096, tuning::min_piece, tuning::max_piece);
    threads_ = std::min(most, (bytes + size_ - 1) / size_);
  }

  std::size_t threads() const { return threads_; }
  bool any_left() const { return next_ < bytes_; }
  Piece take() {
    const std::size_t begin = next_.fetch_add(size_);
    return begin < bytes_ ? Piece{begin, std::min(size_, bytes_ - begin)} : Piece{};
  }

 private:
  std::size_t bytes_;
  std::size_t size_;
  std::size_t threads_;
  std::atomic<std::size_t> next_{0};
};

bool cpu_reaches(const Buffer& buffer) {
  // The CPU could reach managed memory too, but would drag its pages off the device.
  return buffer.memory() == MemoryKind::pinned ||
         buffer.allocation().device.has(HR_DEVICE_HOST_ACCESSIBLE);
}

template <class Copy>
void copy_directly(const Buffer& buffer, Copy copy) {
  auto* start = reinterpret_cast<std::byte*>(location_of(buffer).address);
  Pieces pieces(buffer.nbytes());
  work_together(pieces.threads(), [&](bool /*is_caller*/) {
    while (const Piece piece = pieces.take()) copy(piece, start + piece.begin);
  });
}

template <class Drive>
void copy_through_lanes(const Buffer& buffer, Drive drive) {
  Lanes& lanes = Lanes::of(buffer.allocation().device);
  Pieces pieces(buffer.nbytes());
  work_together(pieces.threads(), [&](bool is_caller) {
    if (!pieces.any_left()) return;
    if (const Lanes::Taken lane = lanes.take(is_caller)) drive(*lane, pieces);
  });
}

Tick submit_marked(StreamState& stream, const Command& command) {
  const Tick tick = stream.submit(command);
  stream.mark();
  return tick;
}

}  // namespace

bool worth_striping(const Buffer& buffer) {
  return buffer.nbytes() >= tuning::striped_bytes &&
         (cpu_reaches(buffer) || buffer.allocation().device.offers(MemoryKind::pinned));
}

void striped_upload(const Buffer& to, const HostSource& from) {
  if (cpu_reaches(to)) {
    const bool uncached = to.nbytes() >= tuning::uncached_bytes;
    return copy_directly(to, [&](Piece piece, std::byte* at) {
      from.gather(piece.begin, piece.size, at, uncached);
    });
  }
  const hr_location start = location_of(to);
  copy_through_lanes(to, [&](Lane& lane, Pieces& pieces) {
    StreamState& stream = lane.stream.state();
    std::array<Tick, 2> sent{};
    for (std::size_t slot = 0; const Piece piece = pieces.take(); slot ^= 1) {
      stream.synchronize(sent[slot], Interruptible::no);
      // The device reads the chunk at once, and does so faster from the cache.
      from.gather(piece.begin, piece.size, lane.chunks[slot], /*uncached=*/false);
      sent[slot] =
          submit_marked(stream, UploadCommand{start + static_cast<std::int64_t>(piece.begin),
                                              lane.chunks[slot], piece.size, HostSide::kept});
    }
    stream.synchronize(stream.submitted(), Interruptible::no);
  });
}

void striped_download(const HostTarget& to, const Buffer& from) {
  if (cpu_reaches(from)) {
    return copy_directly(
        from, [&](Piece piece, std::byte* at) { to.scatter(piece.begin, piece.size, at); });
  }
  const hr_location start = location_of(from);
  copy_through_lanes(from, [&](Lane& lane, Pieces& pieces) {
    StreamState& stream = lane.stream.state();
    std::array<Piece, 2> asked{};
    std::array<Tick, 2> ticks{};
    const auto ask = [&](std::size_t slot) {
      const Piece piece = asked[slot] = pieces.take();
      if (!piece) return;
      ticks[slot] = submit_marked(
          stream, DownloadCommand{lane.chunks[slot], start + static_cast<std::int64_t>(piece.begin),
                                  piece.size, HostSide::kept});
    };
    ask(0);
    for (std::size_t slot = 0; asked[slot]; slot ^= 1) {
      // Asking for the next only once this one is here leaves other threads their share.
      stream.synchronize(ticks[slot], Interruptible::no);
      ask(slot ^ 1);
      to.scatter(asked[slot].begin, asked[slot].size, lane.chunks[slot]);
    }
  });
}

}  // namespace headrace::detail
