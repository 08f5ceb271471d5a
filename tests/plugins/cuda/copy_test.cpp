// The embedded kernels and the driver's copies, against loops on the CPU.
#include <chrono>
#include <cstring>
#include <random>
#include <thread>

#include "gpu_fixture.hpp"

namespace headrace::testing {
namespace {

using Bytes = std::vector<uint8_t>;
using Numbers = std::vector<int64_t>;

// Strides and starts count elements.
struct Layout {
  Numbers shape;
  Numbers to_strides;
  Numbers from_strides;
  int64_t to_start = 0;
  int64_t from_start = 0;
};

Bytes noise(size_t size) {
  std::minstd_rand random(size);
  Bytes bytes(size);
  for (uint8_t& byte : bytes) byte = random() >> 8;
  return bytes;
}

Numbers scaled(Numbers strides, int64_t size) {
  for (int64_t& stride : strides) stride *= size;
  return strides;
}

void copy_on_cpu(const Layout& layout, size_t axis, int64_t size, uint8_t* to,
                 const uint8_t* from) {
  if (axis == layout.shape.size()) {
    std::memcpy(to, from, size);
    return;
  }
  for (int64_t i = 0; i < layout.shape[axis]; ++i) {
    copy_on_cpu(layout, axis + 1, size, to + i * layout.to_strides[axis] * size,
                from + i * layout.from_strides[axis] * size);
  }
}

class Copies : public Gpu {
 protected:
  void expect_strided_copy(const Layout& layout, int64_t size, size_t room) {
    const Bytes source = noise(room * size);
    Bytes expected(source.size(), 0xEE);
    const hr_location target = uploaded(expected);
    const hr_location to = advanced(target, layout.to_start * size);
    const hr_location from = advanced(uploaded(source), layout.from_start * size);
    const Numbers to_strides = scaled(layout.to_strides, size);
    const Numbers from_strides = scaled(layout.from_strides, size);
    const hr_strided_copy copy{sizeof(hr_strided_copy),
                               &to,
                               &from,
                               layout.shape.data(),
                               to_strides.data(),
                               from_strides.data(),
                               static_cast<uint32_t>(layout.shape.size()),
                               static_cast<uint32_t>(size)};
    const auto* strided = find_extension<hr_strided_extension>(plugin, HR_STRIDED_EXTENSION);
    ASSERT_HR_OK(strided->copy(stream, &copy));

    copy_on_cpu(layout, 0, size, &expected[layout.to_start * size],
                &source[layout.from_start * size]);
    EXPECT_TRUE(downloaded<uint8_t>(target, expected.size()) == expected)
        << size << "-byte elements, shape " << ::testing::PrintToString(layout.shape);
  }
};

TEST_F(Copies, StridedCopiesMatchALoop) {
  const Layout layouts[] = {
      {{1}, {1}, {1}, 3, 5},
      {{1000}, {2}, {-1}, 1, 999},
      {{37, 53}, {53, 1}, {1, 37}},
      {{7, 1, 64, 3}, {-192, 9, 1, 64}, {0, 0, 5, -1}, 1152, 2},
      {{31, 33}, {40, 1}, {0, 0}, 0, 17},
  };
  for (const int64_t size : {1, 2, 4, 8, 16}) {
    for (const Layout& layout : layouts) expect_strided_copy(layout, size, 2048);
  }
}

TEST_F(Copies, StridedCopyTakesTheMostDimensions) {
  Layout layout;
  for (int axis = 0; axis < HR_MAX_COPY_DIMENSIONS; ++axis) {
    layout.shape.push_back(axis % 4 == 3 ? 2 : 1);
    layout.to_strides.push_back(1 << axis / 4);
    layout.from_strides.push_back(128 >> axis / 4);
  }
  expect_strided_copy(layout, 4, 256);
}

TEST_F(Copies, StridedCopyLoopsOverMoreElementsThanThreads) {
  expect_strided_copy({{2111, 2113}, {2113, 1}, {1, 2111}}, 1, 2111 * 2113);
}

TEST_F(Copies, FillsMatchALoopInEveryKindOfMemory) {
  constexpr size_t room = 16 * 1024;
  constexpr size_t count = 777;
  for (const uint32_t kind : {HR_MEMORY_DEVICE, HR_MEMORY_PINNED, HR_MEMORY_MANAGED}) {
    const hr_location block = allocate(room, kind);
    for (const Bytes& pattern : {noise(1), noise(2), noise(4), noise(8), noise(16), Bytes(16, 9)}) {
      const size_t size = pattern.size();
      Bytes expected(room, 0xEE);
      ASSERT_HR_OK(wait->write(stream, &block, expected.data(), room));
      const hr_location to = advanced(block, static_cast<int64_t>(size));
      ASSERT_HR_OK(plugin.fill(stream, &to, pattern.data(), size, count));
      for (size_t i = 1; i <= count; ++i) std::memcpy(&expected[i * size], pattern.data(), size);
      EXPECT_TRUE(downloaded<uint8_t>(block, room) == expected) << size << " bytes, kind " << kind;
    }
  }
}

TEST_F(Copies, WriteHasReadItsSourceWhenItReturns) {
  const hr_location target = allocate(sizeof(int));
  int pageable = 0;
  for (int* source : {&pageable, reinterpret_cast<int*>(allocate(4, HR_MEMORY_PINNED).address)}) {
    const hr_callback stall = [](void*, hr_status) {
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
    };
    const int value = source == &pageable ? 1 : 2;
    *source = value;
    ASSERT_HR_OK(plugin.stream_callback(stream, stall, nullptr));
    ASSERT_HR_OK(wait->write(stream, &target, source, sizeof(int)));
    *source = -1;
    EXPECT_EQ(downloaded<int>(target, 1)[0], value);
  }
}

}  // namespace
}  // namespace headrace::testing
