#include "headrace/sizes.hpp"

#include <random>
#include <set>

#include "devices.hpp"
#include "headrace/headrace.hpp"

namespace headrace::testing {
namespace {

constexpr DeviceKey first_device{{2, 0}};
constexpr DeviceKey second_device{{2, 1}};

MemoryRegion at(std::uint64_t address, std::uint64_t bytes, bool known,
                DeviceKey device = first_device) {
  return {"device",
          device,
          bytes,
          bytes,
          known ? std::optional(bytes) : std::nullopt,
          BlockId{BlockId::Form::address, address}};
}

using Sizes = DeviceTest;

TEST_P(Sizes, ViewsCountTheirBlockOnce) {
  const Array matrix = empty({100, 100}, DType::of<float>());
  const Footprint column = getsizeof(matrix.index({Slice{}, 0}));
  EXPECT_EQ(column.logical, 400U);
  EXPECT_EQ(column.span, 39'604U);
  EXPECT_EQ(column.allocated, 40'000U);

  const Footprint all = getsizeof_all(std::vector{matrix, matrix.transposed(), Array(Buffer(7))});
  EXPECT_EQ(all.logical, 80'007U);
  EXPECT_EQ(all.by_kind.at("device"), 40'007U);
  EXPECT_TRUE(all.exact);
}

HEADRACE_TEST_ON_DEVICES(Sizes, false);

struct Pair {
  Buffer keys;
  Buffer values;
};

std::vector<MemoryRegion> regions_of(const Pair& pair) {
  return {headrace::regions_of(pair.keys)[0], headrace::regions_of(pair.values)[0]};
}

TEST(Total, TakesTheUsersOwnTypes) {
  const Buffer buffer(100, {.device = Device("host")});
  const Footprint size = getsizeof(Pair{buffer.slice(0, 10), buffer.slice(10, 30)});
  EXPECT_EQ(size.logical, 40U);
  EXPECT_EQ(size.allocated, 100U);
}

TEST(Total, KeepsDevicesApart) {
  const Footprint size = total(std::vector{at(256, 10, true), at(256, 20, false, second_device)});
  EXPECT_EQ(size.by_device, (decltype(size.by_device){{first_device, 10}, {second_device, 20}}));
  EXPECT_FALSE(size.exact);
}

TEST(Total, CountsTheBytesThatASetWould) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  for (int round = 0; round < 500; ++round) {
    std::vector<MemoryRegion> regions;
    std::set<std::uint64_t> bytes;
    for (int i = 0; i < 6; ++i) {
      const std::uint64_t address = 1 + random() % 60;
      regions.push_back(at(address, random() % 20, random() % 2 == 0));
      for (std::uint64_t j = 0; j < regions.back().span; ++j) bytes.insert(address + j);
    }
    ASSERT_EQ(total(regions).allocated, bytes.size()) << "round " << round;
  }
}

TEST(Total, RefusesASumThatOverflows) {
  const MemoryRegion huge{.kind = "device", .allocated = UINT64_MAX / 2 + 1};
  EXPECT_THROW(total(std::vector{huge, huge}), OverflowError);
}

}  // namespace
}  // namespace headrace::testing
