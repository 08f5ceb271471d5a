// The workers that all streams of all host devices share.
#pragma once

#include <cstdint>

namespace headrace::host {

struct RangeBody {
  void (*run)(const void* context, uint64_t first, uint64_t last) noexcept;
  const void* context;
};

// How many threads one loop can have, its caller included.
uint32_t pool_width();

void run_on_pool(uint64_t count, uint64_t grain, RangeBody body) noexcept;

// Calls body(first, last) for ranges of `grain` that cover [0, count), started in rising order. The
// caller takes part and never waits for a worker to come free, so a loop that stalls on one stream
// can slow another stream's but not stop it. A single range involves no other thread.
template <class Body>
void parallel_for(uint64_t count, uint64_t grain, const Body& body) noexcept {
  if (count <= grain) return body(uint64_t{0}, count);
  const auto run = [](const void* context, uint64_t first, uint64_t last) noexcept {
    (*static_cast<const Body*>(context))(first, last);
  };
  run_on_pool(count, grain, {run, &body});
}

}  // namespace headrace::host
