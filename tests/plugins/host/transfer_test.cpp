#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <thread>

#include "fixture.hpp"

namespace headrace::testing {
namespace {

using Bytes = std::vector<uint8_t>;

Bytes noise(size_t count) {
  Bytes bytes(count);
  uint32_t state = 1;
  for (uint8_t& byte : bytes) byte = (state = state * 1664525 + 1013904223) >> 24;
  return bytes;
}

TEST_F(Host, LargeCopiesAndFillsTouchExactlyTheirBytes) {
  const size_t bytes = (3 << 20) + 48;
  const Bytes source = noise(bytes);
  Bytes target(bytes + 32);
  const hr_location inside = at(&target[16]);
  Bytes expected = target;

  check(plugin.upload(stream, &inside, source.data(), bytes));
  finish(stream);
  std::memcpy(&expected[16], source.data(), bytes);
  EXPECT_TRUE(target == expected);

  for (const uint32_t size : {1, 2, 4, 8, 16}) {
    check(plugin.fill(stream, &inside, source.data(), size, bytes / size));
    finish(stream);
    for (size_t i = 0; i < bytes; i += size) std::memcpy(&expected[16 + i], source.data(), size);
    EXPECT_TRUE(target == expected) << size;
  }
}

TEST_F(Host, WriteAndReadKeepTheirPlaceBehindAStall) {
  Bytes small(100, 1);
  Bytes large(2 << 20, 2);
  Bytes target(large.size());
  Bytes after_small(small.size());
  const hr_location start = at(target.data());
  stall(stream);
  check(waits.write(stream, &start, small.data(), small.size()));
  std::ranges::fill(small, 9);
  check(plugin.download(stream, after_small.data(), &start, small.size()));
  EXPECT_EQ(target[0], 0);

  const std::jthread opener([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    open_gate();
  });
  check(waits.write(stream, &start, large.data(), large.size()));
  std::ranges::fill(large, 9);
  check(plugin.fill(stream, &start, "\3", 1, 1));
  uint8_t head[2];
  check(waits.read(stream, head, &start, sizeof head));
  EXPECT_EQ(after_small, Bytes(100, 1));
  EXPECT_EQ(head[0], 3);
  EXPECT_EQ(head[1], 2);
}

// A view with its axes permuted, reversed and spaced out at random.
struct View {
  std::vector<int64_t> strides;
  int64_t origin = 0;
  int64_t bytes;

  View(const std::vector<int64_t>& shape, int64_t element, std::mt19937& random)
      : strides(shape.size()), bytes(element) {
    std::vector<size_t> order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (random() % 2) std::ranges::shuffle(order, random);
    for (const size_t axis : order) {
      if (random() % 4 == 0) bytes *= 2;
      const bool reversed = random() % 4 == 0;
      strides[axis] = reversed ? -bytes : bytes;
      if (reversed) origin += bytes * (shape[axis] - 1);
      bytes *= shape[axis];
    }
  }

  int64_t offset(const std::vector<int64_t>& shape, int64_t element) const {
    int64_t total = origin;
    for (size_t axis = 0; axis < shape.size(); element /= shape[axis++]) {
      total += element % shape[axis] * strides[axis];
    }
    return total;
  }
};

TEST_F(Host, StridedCopiesMatchAnElementByElementCopy) {
  const auto& strided = *find_extension<hr_strided_extension>(plugin, HR_STRIDED_EXTENSION);
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    // The first few are large enough to be split, in the middle of a run.
    const uint32_t size = round < 4 ? 16 : 1U << random() % 5;
    std::vector<int64_t> shape(1 + random() % 4);
    for (int64_t& length : shape) length = 1 + static_cast<int64_t>(random() % 6);
    if (round < 4) shape = {7, 101, 103};
    const View to(shape, size, random);
    View from(shape, size, random);
    if (random() % 3 == 0) from.strides[random() % shape.size()] = 0;

    const Bytes source = noise(from.bytes);
    Bytes target(to.bytes);
    Bytes expected = target;
    const int64_t count = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(&expected[to.offset(shape, i)], &source[from.offset(shape, i)], size);
    }

    const hr_location to_origin = at(&target[to.origin]);
    const hr_location from_origin = at(&source[from.origin]);
    const hr_strided_copy copy{sizeof copy,
                               &to_origin,
                               &from_origin,
                               shape.data(),
                               to.strides.data(),
                               from.strides.data(),
                               static_cast<uint32_t>(shape.size()),
                               size};
    check(strided.copy(stream, &copy));
    finish(stream);
    ASSERT_TRUE(target == expected) << "round " << round;
  }
}

}  // namespace
}  // namespace headrace::testing
