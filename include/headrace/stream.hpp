#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "headrace/device.hpp"

namespace headrace {

namespace detail {
class EventState;
class StreamState;
struct StreamLease;
}  // namespace detail

/// A point in a stream's work.
class Event {
 public:
  Event(std::shared_ptr<detail::EventState> state, detail::StreamState& stream, std::uint64_t tick)
      : state_(std::move(state)), stream_(&stream), tick_(tick) {}

  Device device() const;
  bool done() const;
  void synchronize() const;
  /// Milliseconds from this event to `end`. Both were recorded with timing; waits for them.
  double elapsed_time(const Event& end) const;

  detail::EventState& state() const { return *state_; }

 private:
  std::shared_ptr<detail::EventState> state_;
  detail::StreamState* stream_;
  std::uint64_t tick_;
};

struct StreamOptions {
  int priority = 0;  ///< Lower runs sooner.
  bool non_blocking = true;
};

/// A queue of work on a device. Copies name the same stream, which goes back to the device's idle
/// streams when the last of them is dropped.
class Stream {
 public:
  /// Leases a stream that no one else has.
  explicit Stream(const Device& device, const StreamOptions& options = {});
  explicit Stream(detail::StreamState& state, std::shared_ptr<detail::StreamLease> lease = nullptr)
      : state_(&state), lease_(std::move(lease)) {}

  /// Adopts the driver's own handle, such as a cudaStream_t. `owner` is kept alive with the stream.
  /// A handle that names no device, as 0 does, is taken to be of `device`.
  static Stream from_native(std::uint64_t handle, const std::optional<Device>& device = {},
                            std::shared_ptr<void> owner = nullptr);

  Device device() const;
  /// The driver's handle, or else some integer that no other live stream of the device has.
  std::uint64_t ptr() const;
  bool done() const;
  /// Waits for all work so far, then throws the first exception that a callback threw, if any.
  void synchronize() const;
  /// The second half of synchronize, for a caller that has waited in its own way.
  void rethrow_callback_error() const;

  /// Later work on this stream waits. So does the caller, for a device that this one cannot reach.
  void wait(const Event& event) const;
  void wait(const Stream& stream) const;
  Event record(bool timing = false) const;
  /// Runs `callback` on another thread after the work so far; later work waits for it. It must not
  /// queue work or wait for any.
  void add_callback(std::function<void()> callback) const;

  bool operator==(const Stream& other) const { return state_ == other.state_; }
  detail::StreamState& state() const { return *state_; }
  const std::shared_ptr<detail::StreamLease>& lease() const { return lease_; }

 private:
  detail::StreamState* state_;
  std::shared_ptr<detail::StreamLease> lease_;  // Null where the stream needs none to stay valid.
};

}  // namespace headrace
