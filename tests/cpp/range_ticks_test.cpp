#include "order/range_ticks.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace headrace::detail {
namespace {

TEST(RangeTicks, AgreesWithOneTickForEachByte) {
  std::mt19937 random(1);
  std::vector<std::uint64_t> model(200);
  const auto any_range = [&] {
    const std::uint64_t begin = random() % 180;
    return ByteRange{begin, begin + 1 + random() % 20};
  };
  RangeTicks ticks;
  std::uint64_t forgotten = 0;
  for (std::uint64_t tick = 1; tick < 20000; ++tick) {
    const ByteRange used = any_range();
    ticks.assign(used, tick);
    std::fill(&model[used.begin], &model[used.end - 1] + 1, tick);
    if (tick % 100 == 0) ticks.forget_through(forgotten = tick - 20);

    const ByteRange asked = any_range();
    const std::uint64_t expected =
        *std::max_element(&model[asked.begin], &model[asked.end - 1] + 1);
    ASSERT_EQ(std::max(ticks.latest(asked), forgotten), std::max(expected, forgotten));
  }
  EXPECT_LE(ticks.size(), model.size());
}

}  // namespace
}  // namespace headrace::detail
