#pragma once

#include <array>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "headrace/stream.hpp"
#include "stream/stream_state.hpp"

namespace headrace::detail {

/// What one thread needs to stage a copy: a stream, and two pinned chunks, so that it can work on
/// one while the device works on the other.
struct Lane {
  Stream stream;
  std::array<std::byte*, 2> chunks;
};

/// A device's lanes. Each is made at first need and then kept.
class Lanes {
 public:
  explicit Lanes(DeviceState& device) : device_(device) {}
  static Lanes& of(DeviceState& device) { return per_device<Lanes>(device); }

  struct GiveBack {
    Lanes* lanes;
    void operator()(Lane* lane) const;
  };
  /// Dropping it waits until the lane's copies have run.
  using Taken = std::unique_ptr<Lane, GiveBack>;

  /// A free lane. If there is none and no other can be made: null, or with `wait` the next to come
  /// free. That is soon, since lanes never hold work that depends on anything.
  Taken take(bool wait);

 private:
  Lane* make();

  DeviceState& device_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Lane*> free_;
  std::size_t count_ = 0;
};

}  // namespace headrace::detail
