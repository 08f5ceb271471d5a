#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "headrace/stream.hpp"
#include "stream/stream_state.hpp"

namespace headrace::detail {

/// Keeps a stream from being handed to anyone else.
struct StreamLease {
  StreamLease(StreamState& leased, std::shared_ptr<void> keeper)
      : stream(leased), owner(std::move(keeper)) {}
  StreamLease(const StreamLease&) = delete;
  StreamLease& operator=(const StreamLease&) = delete;
  ~StreamLease();

  StreamState& stream;
  const std::shared_ptr<void> owner;  ///< What keeps a borrowed stream alive, if anything.
  /// If not 0, the native handle, which names another stream on each thread.
  std::uint64_t per_thread_handle = 0;
};

/// All the streams of one device.
class Streams {
 public:
  explicit Streams(DeviceState& device);
  static Streams& of(DeviceState& device) { return per_device<Streams>(device); }

  StreamState& default_stream() { return default_; }
  /// An idle stream with these options, else a new one.
  Stream lease(const StreamOptions& options);
  /// A stream of the core's own that follows all the stamps. Nothing but such waits is queued on
  /// it, and, while there are few enough combinations, only for these same streams.
  StreamState& join(const std::vector<Stamp>& stamps);
  /// The stream behind a native handle, which may be of another device of the same back end.
  Stream adopt(std::uint64_t handle, std::shared_ptr<void> owner);

  /// The end of the work on every stream that is not known to be idle.
  std::vector<Stamp> pending();
  /// The first exception of a callback on any stream, or null.
  std::exception_ptr take_callback_error();

 private:
  friend struct StreamLease;
  using Kind = std::pair<int, bool>;  // Priority, and whether it is non-blocking.
  struct Slot {
    std::unique_ptr<StreamState> state;
    Kind kind;
    std::uint64_t native_id = 0;
    std::size_t leases = 0;
  };

  Stream adopt_here(std::uint64_t handle, const hr_native_stream& native,
                    std::shared_ptr<void> owner);
  struct Joiner {
    Stream stream;
    std::vector<StreamState*> joined;  // Sorted.
  };

  StreamState& joiner_for(const std::vector<StreamState*>& joined);
  void drop_error(StreamState& stream);
  Stream find_own(std::uint64_t handle);
  StreamState* take_idle(const Kind& kind);
  StreamState* take_forgotten();
  // These need the mutex.
  Slot& add(hr_stream* handle, bool borrowed);
  Slot& slot(const StreamState& stream) { return slots_[stream.index - 1]; }
  Stream hand_out(Slot& slot, std::shared_ptr<void> owner);
  void give_back(StreamState& stream);

  DeviceState& device_;
  StreamState default_;

  std::mutex mutex_;
  std::deque<Slot> slots_;
  std::map<Kind, std::deque<StreamState*>> returned_;  // Those known to be idle come first.
  std::unordered_map<std::uint64_t, StreamState*> by_native_id_;
  std::vector<StreamState*> borrowed_;
  std::size_t next_borrowed_ = 0;
  std::vector<Joiner> joiners_;
  std::size_t next_joiner_ = 0;
  std::exception_ptr orphaned_error_;  // From a stream that has gone to someone else.
};

/// The stream itself; for a per-thread handle, the calling thread's.
inline Stream on_this_thread(const Stream& stream) {
  const auto& lease = stream.lease();
  if (lease == nullptr || lease->per_thread_handle == 0) [[likely]] {
    return stream;
  }
  return Streams::of(stream.state().device).adopt(lease->per_thread_handle, lease->owner);
}

/// Whether the core may queue work on the stream at any later time, on any thread.
inline bool lasts(const Stream& stream) {
  const auto& lease = stream.lease();
  return !stream.state().borrowed ||
         (lease != nullptr && lease->owner != nullptr && lease->per_thread_handle == 0);
}

}  // namespace headrace::detail
