// How far a stream has got. Events, waits and back-pressure are all questions about this count.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

namespace headrace::host {

inline constexpr uint64_t forever = UINT64_MAX;

class Timeline {
 public:
  // Only the stream's thread calls it.
  void advance();

  bool reached(uint64_t count) const { return completed_.load() >= count; }
  // Whether the count was reached in time.
  bool wait(uint64_t count, uint64_t timeout_ns = forever);

 private:
  // A sleeper lowers `wanted_` and then reads `completed_`; advance() does the reverse. All four
  // accesses are sequentially consistent, so one of the two sees the other.
  alignas(64) std::atomic<uint64_t> completed_ = 0;
  std::atomic<uint64_t> wanted_ = UINT64_MAX;  // The lowest count that a sleeper waits for.
  std::mutex mutex_;
  std::condition_variable advanced_;
};

// The first `count` tasks of a stream. It stays valid after the stream is destroyed.
struct Mark {
  std::shared_ptr<Timeline> timeline;  // Null stands for no work.
  uint64_t count = 0;

  bool reached() const { return !timeline || timeline->reached(count); }
  bool wait(uint64_t timeout_ns = forever) const {
    return !timeline || timeline->wait(count, timeout_ns);
  }
};

}  // namespace headrace::host
