#include "headrace/mr/pool.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include <map>
#include <random>
#include <thread>

#include "headrace/headrace.hpp"
#include "stall.hpp"
#include "units.hpp"

namespace headrace {
namespace {

using mr::Backing;
using mr::PoolMemoryResource;

class PoolTest : public ::testing::TestWithParam<Backing> {
 protected:
  PoolMemoryResource make_pool(std::optional<std::uint64_t> cap = {}, std::uint64_t initial = 0) {
    return PoolMemoryResource(device, MemoryKind::device, {initial, cap, GetParam()});
  }

  const Device device{"host"};
  const Stream a{device};
  const Stream b{device};
};

// Counts what a pool takes, as a second witness to its reserved bytes.
class Witness : public mr::DirectMemoryResource {
 public:
  using DirectMemoryResource::DirectMemoryResource;
  Block allocate(std::size_t bytes, const Stream& stream) override {
    ++calls;
    return DirectMemoryResource::allocate(bytes, stream);
  }
  int calls = 0;
};

// The live blocks, checked against each other and against the pool's figures.
class Model {
 public:
  explicit Model(PoolMemoryResource& pool) : pool_(pool) {}

  void allocate(std::size_t bytes, const Stream& stream) {
    const Block block = pool_.allocate(bytes, stream);
    ASSERT_EQ(block.address % 256, 0U);
    ASSERT_EQ(block.size, bytes);
    const auto next = live_.lower_bound(block.address);
    ASSERT_TRUE(next == live_.end() || block.address + bytes <= next->first);
    if (next != live_.begin()) {
      const Block& before = std::prev(next)->second;
      ASSERT_LE(before.address + before.size, block.address);
    }
    live_[block.address] = block;
    bytes_ += bytes;
    peak_ = std::max(peak_, bytes_);
    first_byte(block) = last_byte(block) = tag(block);
  }

  void free(std::size_t index, const Stream& stream) {
    const auto entry = std::next(live_.begin(), static_cast<std::ptrdiff_t>(index % live_.size()));
    const Block block = entry->second;
    ASSERT_EQ(first_byte(block), tag(block));
    ASSERT_EQ(last_byte(block), tag(block));
    pool_.deallocate(block, stream);
    live_.erase(entry);
    bytes_ -= block.size;
  }

  void check() const {
    const MemoryStats stats = *pool_.stats();
    ASSERT_EQ(stats.live_bytes, bytes_);
    ASSERT_EQ(stats.live_count, live_.size());
    ASSERT_GE(stats.peak_bytes, peak_);
    ASSERT_GE(stats.reserved_bytes, bytes_ + stats.largest_free_block);
  }

  std::size_t count() const { return live_.size(); }
  std::size_t bytes() const { return bytes_; }

 private:
  static char& first_byte(const Block& block) { return *reinterpret_cast<char*>(block.address); }
  static char& last_byte(const Block& block) { return (&first_byte(block))[block.size - 1]; }
  static char tag(const Block& block) { return static_cast<char>(block.size % 251 + 1); }

  PoolMemoryResource& pool_;
  std::map<std::uint64_t, Block> live_;
  std::size_t bytes_ = 0;
  std::size_t peak_ = 0;
};

std::size_t random_size(std::mt19937_64& random, unsigned max_bits = 23) {
  return 1 + random() % (std::size_t{2} << random() % max_bits);
}

// Leaves nothing live. With several streams, most blocks are freed on another than their own.
template <class Check>
void churn(PoolMemoryResource& pool, const std::vector<Stream>& streams, std::uint64_t seed,
           std::size_t max_live, Check check) {
  std::mt19937_64 random(seed);
  const Buffer scratch(8, {.device = pool.device()});
  Model model(pool);
  for (int step = 0; step < 3000 && !::testing::Test::HasFailure(); ++step) {
    const Stream& stream = streams[random() % streams.size()];
    const std::size_t bytes = random_size(random);
    if (step % 7 == 0) Array(scratch).fill(0, stream);
    if (model.count() == 0 || (random() % 100 < 55 && model.bytes() + bytes <= max_live)) {
      model.allocate(bytes, stream);
    } else {
      model.free(random(), stream);
    }
    model.check();
    check();
  }
  while (model.count() != 0 && !::testing::Test::HasFailure())
    model.free(random(), streams.front());
  model.check();
}

std::vector<Stream> make_streams(const Device& device, std::size_t count) {
  std::vector<Stream> streams;
  while (streams.size() < count) streams.emplace_back(device);
  return streams;
}

TEST_P(PoolTest, KeepsItsInvariantsOnRandomTraces) {
  for (const std::size_t streams : {1, 3, 40}) {
    SCOPED_TRACE(streams);
    auto pool = make_pool();
    churn(pool, make_streams(device, streams), streams, 64 * MiB, [] {});
    device.synchronize();
    pool.trim();
    EXPECT_EQ(pool.stats()->reserved_bytes, 0U);
  }
}

TEST_P(PoolTest, TheBlockFreedLastIsReusedOrMerged) {
  PoolMemoryResource pool = make_pool(4 * MiB, 4 * MiB);
  const Block first = pool.allocate(2 * MiB, a);
  const Block second = pool.allocate(2 * MiB, a);
  pool.deallocate(first, a);
  pool.deallocate(second, a);
  const Block again = pool.allocate(2 * MiB, a);
  EXPECT_EQ(again.address, second.address);
  pool.deallocate(again, a);
  const Block whole = pool.allocate(4 * MiB, b);
  EXPECT_EQ(whole.address, first.address);
  pool.deallocate(whole, b);
  EXPECT_EQ(pool.stats()->largest_free_block, 4 * MiB);
}

TEST_P(PoolTest, MergesAllFreeSpaceAgain) {
  for (const std::size_t streams : {1, 4}) {
    auto pool = make_pool(256 * MiB, 256 * MiB);
    const Block before = pool.allocate(256 * MiB, a);
    pool.deallocate(before, a);
    churn(pool, make_streams(device, streams), 7, 32 * MiB,
          [&] { ASSERT_EQ(pool.stats()->reserved_bytes, 256 * MiB); });
    device.synchronize();
    *reinterpret_cast<char*>(before.address + 255 * MiB) = 42;
    const Block after = pool.allocate(256 * MiB, b);
    ASSERT_EQ(after.address, before.address);
    EXPECT_EQ(*reinterpret_cast<char*>(after.address + 255 * MiB), 42) << "It is other memory.";
  }
}

TEST(Pool, ReservesExactlyWhatItsUpstreamHasGiven) {
  const Device device("host");
  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::pinned}) {
    const auto upstream = std::make_shared<Witness>(device, kind);
    {
      PoolMemoryResource pool(upstream);
      churn(pool, make_streams(device, 3), 11, 64 * MiB,
            [&] { ASSERT_EQ(pool.stats()->reserved_bytes, upstream->stats()->live_bytes); });
    }
    device.synchronize();
    EXPECT_EQ(upstream->stats()->live_bytes, 0U);
  }
}

TEST_P(PoolTest, ServesItsWholeCapWhenNewAndAfterChurn) {
  auto pool = make_pool(1024 * MiB, 64 * MiB);
  EXPECT_EQ(pool.stats()->reserved_bytes, 64 * MiB);
  pool.deallocate(pool.allocate(1024 * MiB, a), a);
  pool.trim();
  churn(pool, make_streams(device, 5), 3, 128 * MiB, [] {});
  EXPECT_EQ(pool.allocate(1024 * MiB, b).size, 1024 * MiB);
  EXPECT_EQ(pool.peak_reserved_bytes(), 1024 * MiB);
}

TEST_P(PoolTest, ServesACapThatIsNoWholeNumberOfPages) {
  for (const std::size_t cap : {1024, 1'000'192, 5'000'192}) {
    auto pool = make_pool(cap, cap);
    const Block block = pool.allocate(cap, a);
    EXPECT_THROW(pool.allocate(1, a), OutOfMemoryError);
    pool.deallocate(block, a);
    EXPECT_EQ(pool.peak_reserved_bytes(), cap);
  }
}

TEST_P(PoolTest, RunsOneTraceOnAnyNumberOfStreamsUnderOneCap) {
  for (const std::size_t streams : {1, 2, 16}) {
    auto pool = make_pool(96 * MiB);
    churn(pool, make_streams(device, streams), 5, 48 * MiB, [] {});
    EXPECT_LE(pool.peak_reserved_bytes(), 96 * MiB);
  }
}

TEST_P(PoolTest, ReusesBusyMemoryOnItsOwnStreamOnly) {
  auto pool = make_pool();
  const Block first = pool.allocate(64 * MiB, a);
  EXPECT_TRUE(first.idle);
  const Stall stall(a);
  pool.deallocate(first, a);
  const Block again = pool.allocate(64 * MiB, a);
  EXPECT_EQ(again.address, first.address);
  EXPECT_FALSE(again.idle);
  pool.deallocate(again, a);
  const Block other = pool.allocate(64 * MiB, b);
  EXPECT_NE(other.address, first.address);
  EXPECT_TRUE(other.idle && b.done());
}

TEST_P(PoolTest, WaitsOnTheDeviceForBusyMemoryAtItsCap) {
  auto pool = make_pool(64 * MiB);
  const Block first = pool.allocate(64 * MiB, a);
  Stall stall(a);
  pool.deallocate(first, a);
  const Block second = pool.allocate(64 * MiB, b);
  EXPECT_EQ(second.address, first.address);
  EXPECT_FALSE(second.idle || b.done());
  stall.release();
  b.synchronize();
}

TEST_P(PoolTest, StaysBoundedBehindAStalledConsumer) {
  auto pool = make_pool();
  const Buffer scratch(8, {.device = device});
  const Stall stall(b);
  for (int round = 0; round < 200; ++round) {
    const Block block = pool.allocate(8 * MiB, a);
    Array(scratch).fill(0, b);
    pool.deallocate(block, b);
  }
  EXPECT_EQ(pool.peak_reserved_bytes(), 32 * MiB);
  EXPECT_FALSE(a.done());
}

TEST_P(PoolTest, FollowsGrowingSizesClosely) {
  for (const bool overlap : {false, true}) {
    for (const double factor : {1.01, 1.1, 1.5}) {
      auto pool = make_pool();
      Block old = pool.allocate(MiB, a);
      for (std::size_t size = MiB; size < 400 * MiB;
           size = std::llround(static_cast<double>(size) * factor)) {
        if (!overlap) pool.deallocate(old, a);
        const Block block = pool.allocate(size, a);
        if (overlap) pool.deallocate(old, a);
        old = block;
        pool.allocate(1000, a);
      }
      EXPECT_LE(static_cast<double>(pool.peak_reserved_bytes()),
                1.15 * static_cast<double>(pool.stats()->peak_bytes))
          << overlap << " " << factor;
    }
  }
}

TEST(Pool, StopsAskingItsUpstreamInASteadyLoop) {
  const Device device("host");
  const Stream stream(device);
  const auto upstream = std::make_shared<Witness>(device);
  PoolMemoryResource pool(upstream);
  const auto loop = [&] {
    for (int round = 0; round < 200; ++round) {
      pool.deallocate(pool.allocate(96 * MiB, stream), stream);
      const Block first = pool.allocate(60 * MiB, stream);
      pool.deallocate(pool.allocate(60 * MiB, stream), stream);
      pool.deallocate(first, stream);
    }
  };
  loop();
  const int calls = upstream->calls;
  loop();
  EXPECT_EQ(upstream->calls, calls);
}

TEST(Pool, ReusesPinnedMemoryOnlyOnceItIsIdle) {
  const Device device("host");
  const Stream stream(device);
  PoolMemoryResource pool(device, MemoryKind::pinned);
  const Block first = pool.allocate(16 * MiB + 1, stream);
  EXPECT_LT(pool.stats()->reserved_bytes, 17 * MiB);
  Stall stall(stream);
  pool.deallocate(first, stream);
  const Block second = pool.allocate(16 * MiB + 1, stream);
  EXPECT_NE(second.address, first.address);
  stall.release();
  stream.synchronize();
  const Block third = pool.allocate(16 * MiB + 1, stream);
  EXPECT_EQ(third.address, first.address);
  EXPECT_TRUE(second.idle && third.idle);
}

TEST_P(PoolTest, GivesThreadsDisjointBlocksUnderACap) {
  auto pool = make_pool(96 * MiB);
  std::vector<std::jthread> threads;
  for (int id = 1; id <= 6; ++id) {
    threads.emplace_back([&, id] {
      std::mt19937_64 random(id);
      const Stream own(device);
      for (int round = 0; round < 1500; ++round) {
        const Stream& stream = round % 3 == 0 ? a : own;
        const Block block = pool.allocate(random_size(random), stream);
        auto* bytes = reinterpret_cast<volatile char*>(block.address);
        bytes[0] = static_cast<char>(id);
        bytes[block.size - 1] = static_cast<char>(id);
        if (round % 16 == 0) std::this_thread::yield();
        ASSERT_TRUE(bytes[0] == id && bytes[block.size - 1] == id);
        pool.deallocate(block, round % 5 == 0 ? b : stream);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(pool.stats()->live_count, 0U);
  pool.trim();
  EXPECT_EQ(pool.stats()->reserved_bytes, 0U);
}

TEST_P(PoolTest, RefusesBadRequestsAndWorksOn) {
  auto pool = make_pool(8 * MiB);
  const Block held = pool.allocate(6 * MiB, a);
  EXPECT_THROW(pool.allocate(0, a), ValueError);
  EXPECT_THROW(pool.allocate(SIZE_MAX, a), OutOfMemoryError);
  EXPECT_THROW(pool.allocate(4 * MiB, a), OutOfMemoryError);
  pool.deallocate(held, a);
  EXPECT_EQ(pool.allocate(8 * MiB, b).size, 8 * MiB);
  EXPECT_THROW(make_pool(MiB, 2 * MiB), ValueError);
}

INSTANTIATE_TEST_SUITE_P(Backings, PoolTest,
                         ::testing::Values(Backing::virtual_memory, Backing::slab),
                         [](const auto& each) { return std::string(mr::name_of(each.param)); });

}  // namespace
}  // namespace headrace
