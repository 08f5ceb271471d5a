#include <cuda.h>
#include <unistd.h>

#include "gpu_fixture.hpp"

namespace headrace::testing {
namespace {

using Memory = Gpu;

TEST_F(Memory, DeviceIsDescribed) {
  EXPECT_TRUE(std::string(info.architecture).starts_with("sm_"));
  EXPECT_GT(info.memory_bandwidth, 1e10);
  EXPECT_GT(info.gflops, 100);
  int has_virtual_memory = 0;
  call_driver("cuDeviceGetAttribute", &has_virtual_memory,
              CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0);
  EXPECT_EQ((info.flags & HR_DEVICE_VIRTUAL_MEMORY) != 0, has_virtual_memory != 0);
}

TEST_F(Memory, AddressesAreIdentified) {
  auto found = sized<hr_native_address>();
  for (const uint32_t kind : {HR_MEMORY_DEVICE, HR_MEMORY_PINNED, HR_MEMORY_MANAGED}) {
    const hr_location block = allocate(100, kind);
    EXPECT_EQ(block.address % 256, 0U);
    ASSERT_HR_OK(native->address_identify(block.address + 99, &found));
    EXPECT_EQ(found.kind, kind);
    EXPECT_EQ(found.ordinal, 0);
  }
  for (const uint64_t address : {reinterpret_cast<uint64_t>(&found), uint64_t{42}}) {
    EXPECT_EQ(native->address_identify(address, &found), HR_INVALID_ARGUMENT);
  }
}

TEST_F(Memory, AdjacentExtentsActAsOneBlockAndCanBeExported) {
  if (!(info.flags & HR_DEVICE_VIRTUAL_MEMORY)) GTEST_SKIP() << "the GPU has no virtual memory";
  const auto page = static_cast<int64_t>(info.page_size);
  auto range = sized<hr_location>();
  ASSERT_HR_OK(memory->reserve(device, 4 * page, &range));
  const hr_location places[] = {advanced(range, page), advanced(range, 2 * page)};
  uint64_t extents[2];
  for (const int i : {0, 1}) ASSERT_HR_OK(memory->map(device, &places[i], page, &extents[i]));

  const hr_location seam = advanced(places[1], -8);
  const std::vector<int> values{1, 2, 3, 4};
  ASSERT_HR_OK(wait->write(stream, &seam, values.data(), 16));
  EXPECT_EQ(downloaded<int>(seam, 4), values);
  const int seven = 7;
  ASSERT_HR_OK(plugin.fill(stream, &seam, &seven, sizeof seven, 3));
  EXPECT_EQ(downloaded<int>(seam, 4), (std::vector<int>{7, 7, 7, 4}));

  int descriptor = -1;
  EXPECT_EQ(call_driver("cuMemExportToShareableHandle", &descriptor, extents[0],
                        CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0ULL),
            0);
  close(descriptor);
  for (const int i : {0, 1}) ASSERT_HR_OK(memory->unmap(device, &places[i], page, extents[i]));
  ASSERT_HR_OK(memory->release(device, &range, 4 * page));
}

TEST_F(Memory, StreamOrderedAllocatorServesMemory) {
  if (!(info.flags & HR_DEVICE_NATIVE_ALLOCATOR)) GTEST_SKIP() << "the GPU has no memory pools";
  ASSERT_HR_OK(memory->keep(device, UINT64_MAX));
  auto block = sized<hr_location>();
  ASSERT_HR_OK(memory->allocate_on(stream, 1 << 20, &block));
  const int value = 5;
  ASSERT_HR_OK(plugin.fill(stream, &block, &value, sizeof value, 2));
  EXPECT_EQ(downloaded<int>(block, 2), (std::vector<int>{5, 5}));
  ASSERT_HR_OK(memory->free_on(stream, &block, 1 << 20));
  ASSERT_HR_OK(wait->stream(stream, UINT64_MAX));
  ASSERT_HR_OK(memory->keep(device, 0));
}

}  // namespace
}  // namespace headrace::testing
