// Allocating and freeing a block from C++. Each function returns seconds for one such pair.
#include <atomic>
#include <map>
#include <thread>
#include <vector>

#include "driver.hpp"
#include "headrace/mr/pool.hpp"

namespace {

using namespace headrace;

constexpr std::size_t block_bytes = 1 << 20;

// With a step, no block has the size of the one before, so each is sought, split off and merged.
void churn(MemoryResource& resource, const Stream& stream, int calls,
           std::size_t bytes = block_bytes, std::size_t step = 0) {
  for (int i = 0; i < calls; ++i)
    resource.deallocate(resource.allocate(bytes + (i & 1) * step, stream), stream);
}

// Its holes are of many sizes, and all too small for the blocks that are timed.
struct Fragmented {
  Fragmented(const Device& device, int holes) : pool(device), stream(device) {
    std::vector<Block> blocks;
    blocks.reserve(2 * static_cast<std::size_t>(holes));
    for (int i = 0; i < 2 * holes; ++i) blocks.push_back(pool.allocate(256 + i % 97 * 512, stream));
    for (std::size_t i = 0; i < blocks.size(); i += 2) pool.deallocate(blocks[i], stream);
  }
  mr::PoolMemoryResource pool;
  Stream stream;
};

}  // namespace

extern "C" double fragmented(const char* device, int holes, int bytes, int step, int calls) {
  static auto& pools = *new std::map<int, Fragmented>;
  Fragmented& made = pools.try_emplace(holes, Device(device), holes).first->second;
  return bench::seconds([&] { churn(made.pool, made.stream, calls, bytes, step); }) / calls;
}

/// The time for all the threads' pairs, over their number.
extern "C" double threaded(const char* name, int threads, int calls) {
  const Device device(name);
  mr::PoolMemoryResource pool(device);
  std::atomic<int> ready{0};
  std::atomic<bool> go{false};
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    workers.emplace_back([&, stream = Stream(device)] {
      churn(pool, stream, 1);
      for (++ready; !go;) std::this_thread::yield();
      churn(pool, stream, calls);
    });
  }
  while (ready < threads) std::this_thread::yield();
  const double total = bench::seconds([&] {
    go = true;
    workers.clear();
  });
  return total / calls / threads;
}

extern "C" double driver_pool(CUstream stream, int calls) {
  bench::use_first_gpu();
  CUmemoryPool pool = nullptr;
  cuuint64_t keep_all = UINT64_MAX;
  DRIVER(cuDeviceGetDefaultMemPool, &pool, 0);
  DRIVER(cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all);
  const double total = bench::seconds([&] {
    for (int i = 0; i < calls; ++i) {
      CUdeviceptr address = 0;
      DRIVER(cuMemAllocAsync, &address, block_bytes, stream);
      DRIVER(cuMemFreeAsync, address, stream);
    }
  });
  DRIVER(cuStreamSynchronize, stream);
  return total / calls;
}
