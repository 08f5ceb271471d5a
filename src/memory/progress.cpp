#include "memory/progress.hpp"

#include <thread>

namespace headrace::detail {

bool ask_about(const std::vector<Stamp>& stamps) {
  bool all_done = true;
  for (const auto& [stream, tick] : stamps) {
    if (stream->known_done(tick)) continue;
    // Asking may record an event, which would become part of another library's graph.
    if ((stream->borrowed || !stream->captured()) && stream->done(tick)) continue;
    stream->poll();
    all_done = false;
  }
  return all_done;
}

bool wait_briefly(const std::vector<Stamp>& stamps, std::chrono::microseconds patience) {
  if (ask_about(stamps)) return true;
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  const Unlocked unlocked;
  while (!ask_about(stamps)) {
    const Clock::duration waited = Clock::now() - start;
    if (waited > patience) return false;
    std::this_thread::sleep_for(waited / 8);
  }
  return true;
}

}  // namespace headrace::detail
