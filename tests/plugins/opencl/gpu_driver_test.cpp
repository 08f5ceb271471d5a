// The plug-in under the core, on a driver with a GPU's habits: see strict_driver.hpp.
#include <gtest/gtest.h>

#include <cstdlib>
#include <future>
#include <mutex>
#include <vector>

#include "counting.hpp"
#include "harness.hpp"
#include "headrace/headrace.hpp"
#include "scratch_folder.hpp"
#include "strict_driver.hpp"

namespace headrace::testing {
namespace {

constexpr const char* source = R"(
  typedef float real;
  __kernel void saxpy(real a, __global const float* x, __global float* y, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
  }
  __kernel void first_or(__constant float* x, __global const float* y, __global float* out) {
    *out = x ? *x : y ? *y : -1;
  }
  __kernel void nothing() {})";

std::optional<Device> find_device(const std::string& memory) {
  for (const Device& device : devices()) {
    if (device.backend() == "opencl" && device.description().name->ends_with("(" + memory + ")"))
      return device;
  }
  return std::nullopt;
}

template <class Exception, class Action>
std::string message_of(Action action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

class GpuDriver : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    device = find_device(GetParam());
    ASSERT_TRUE(device || !is_required("opencl")) << "There is no OpenCL device.";
    if (!device) GTEST_SKIP() << "There is no OpenCL device.";
    use.emplace(*device);
  }

  void TearDown() override {
    driver.muted = driver.insists_on_alignment = false;
    driver.largest_commit = driver.largest_buffer = SIZE_MAX;
    driver.log = "";
    EXPECT_EQ(driver.unflushed_waits.exchange(0), 0);
    EXPECT_EQ(driver.early_releases.exchange(0), 0);
  }

  static Kernel kernel(const char* name) {
    static const Module module({.code = source, .language = "opencl"});
    return module.get_function(name);
  }
  static Array floats(float value, std::int64_t count = 4) {
    return full({count}, value, DType::of<float>());
  }
  static float first_of(const Array& array) {
    std::vector<float> values(array.size());
    array.copy_to(host_view(values));
    return values[0];
  }

  StrictDriver& driver = strict_driver();
  std::optional<Device> device;
  std::optional<Use> use;
};

TEST_P(GpuDriver, CoarseSvmIsNeitherPinnedNorManaged) {
  EXPECT_THROW(Buffer(1, {.memory = MemoryKind::pinned}), UnsupportedError);
  EXPECT_THROW(Buffer(1, {.memory = MemoryKind::managed}), UnsupportedError);
}

TEST_P(GpuDriver, ParametersAreKnownThoughABinaryTellsNone) {
  const Array x = floats(3);
  const Array y = floats(1);
  kernel("nothing")({1, 1});
  kernel("saxpy")({1, 4}, 2, x, y, 4);
  EXPECT_EQ(first_of(y), 7);
  EXPECT_THROW(kernel("saxpy")({1, 4}, 2, x, y, 4.5), TypeError);
}

TEST_P(GpuDriver, ParametersAreKnownThoughTheDriverHasSeenTheSource) {
  const std::string code = "__kernel void k(__global T* x) {} // " + GetParam();
  for (const std::string type : {"int", "float"}) {
    const Module module({.code = code, .language = "opencl", .options = {"-DT=" + type}});
    EXPECT_EQ(module.get_function("k").signature(), std::vector{"__global " + type + "*"});
  }
}

TEST_P(GpuDriver, AKernelWithoutParametersThatIsCalledIsNamed) {
  const Module module({.code = "__kernel void idle(void) {} __kernel void k(int n) { idle(); }",
                       .language = "opencl"});
  EXPECT_NE(message_of<CompileError>([&] { module.compile(); }).find("'idle' to have a parameter"),
            std::string::npos);
}

TEST_P(GpuDriver, ALogHasTheUsersLinesAndNoNeedlessWarning) {
  const auto log_of = [](const std::string& what) {
    return Module(
               {.code = "__kernel void k(int n) {} //" + what + GetParam(), .language = "opencl"})
        .compile();
  };
  EXPECT_EQ(log_of("quiet"), "");
  driver.log = "In file included from <kernel>:3:\n<kernel>:12:3: warning: '<kernel>:7'";
  EXPECT_EQ(log_of("noisy"),
            "In file included from kernel.cu:1:\nkernel.cu:10:3: warning: '<kernel>:7'\n");
}

TEST_P(GpuDriver, AFillReachesPastTwoGibibytes) {
  constexpr std::int64_t far = std::int64_t{1} << 29;
  constexpr std::int64_t count = 100'001;
  std::optional<Array> all;
  try {
    all = empty({far + count + 2}, DType::of<float>());
  } catch (const OutOfMemoryError&) {
    GTEST_SKIP() << "The driver gives no 2 GiB in one piece.";
  }
  const auto part = [&](std::int64_t first, std::int64_t size) {
    return Array(all->buffer().slice(4 * first, 4 * size)).view(DType::of<float>());
  };
  part(0, count).fill(1);
  part(far, count + 2).fill(2);
  part(far + 1, count).fill(3);
  std::vector<float> expected(count + 2, 3), found(count + 2);
  expected.front() = expected.back() = 2;
  part(far, count + 2).copy_to(host_view(found));
  EXPECT_EQ(found, expected);
  EXPECT_EQ(first_of(part(1, 1)), 1);
  all.reset();
  device->synchronize();
  device->trim();
}

TEST_P(GpuDriver, WhatIsWaitedForHasBeenFlushed) {
  const Array x = floats(0);
  const Array y = floats(0);
  const Kernel saxpy = kernel("saxpy");
  const Stream first(*device);
  const Stream second(*device);
  std::promise<void> called;
  for (int i = 0; i < 7; ++i) x.fill(i, first);
  saxpy({.grid = 1, .block = 4, .stream = second}, 1, x, y, 4);
  second.add_callback([&called] { called.set_value(); });
  called.get_future().wait();
  first.synchronize();
  EXPECT_EQ(first_of(y), 6);
}

TEST_P(GpuDriver, MemoryThatIsNotThereIsRefusedAtOnce) {
  driver.largest_commit = 8 << 20;
  const std::uint64_t before = device->memory_info().free;
  EXPECT_THROW(Buffer(64 << 20), OutOfMemoryError);
  EXPECT_GE(device->memory_info().free, before);
  EXPECT_EQ(first_of(floats(5, 1 << 20)), 5);
}

TEST_P(GpuDriver, APassingRefusalOfSvmIsNotOutOfMemory) {
  if (GetParam() != "SVM") GTEST_SKIP() << "A cl_mem's refusal has a reason.";
  mr::DirectMemoryResource direct(*device);
  const Stream stream = current_stream();
  driver.svm_refusals = 7;
  direct.deallocate(direct.allocate(256, stream), stream);
  EXPECT_EQ(driver.svm_refusals, 0);
}

TEST_P(GpuDriver, ABufferThatTheDriverHasNoResourcesForIsOutOfMemory) {
  if (GetParam() == "SVM") GTEST_SKIP() << "clSVMAlloc gives no reason.";
  driver.largest_buffer = 8 << 20;
  EXPECT_THROW(Buffer(64 << 20), OutOfMemoryError);
  EXPECT_EQ(first_of(floats(5, 1 << 20)), 5);
}

TEST_P(GpuDriver, FreedMemoryIsNotKeptByAKernelThatUsedIt) {
  const Kernel saxpy = kernel("saxpy");
  const auto settle = [this] {
    device->synchronize();
    device->trim();
    return driver.buffers.load();
  };
  const int before = settle();
  for (int round = 1; round <= 3; ++round) {
    {
      const Array x = floats(1);
      const Array y = floats(0);
      saxpy({1, 4}, round, x, y, 4);
      EXPECT_EQ(first_of(y), round);
    }
    EXPECT_EQ(settle(), before);
  }
}

TEST_P(GpuDriver, NullAndPointersTakeTurns) {
  const Array y = floats(3);
  const Array out = floats(0);
  for (int round = 0; round < 2; ++round) {
    kernel("first_or")({1, 1}, nullptr, y, out);
    EXPECT_EQ(first_of(out), 3);
    kernel("first_or")({1, 1}, nullptr, nullptr, out);
    EXPECT_EQ(first_of(out), -1);
  }
}

TEST_P(GpuDriver, SubBuffersStayFewAndGoNewestFirst) {
  const Kernel first_or = kernel("first_or");
  std::vector<Array> outs(1000, floats(0));
  for (Array& each : outs) each = floats(0);
  const Array x = floats(2);
  const int before = driver.buffers;
  for (const Array& each : outs) first_or({1, 1}, x, x, each);
  EXPECT_LT(driver.buffers, before + 300);
  for (const Array& each : outs) ASSERT_EQ(first_of(each), 2);
}

TEST_P(GpuDriver, OnlyChangedArgumentsAreSetAndNoEventIsMade) {
  const Array x = floats(1);
  const Array y = floats(0);
  const Kernel saxpy = kernel("saxpy");
  saxpy({1, 4}, 1, x, y, 4);
  device->synchronize();
  driver.arguments = driver.events = driver.flushes = 0;
  saxpy({1, 4}, 1, x, y, 4);
  EXPECT_EQ(driver.flushes, 1) << "The first launch after a wait must start the device.";
  for (int i = 1; i < 640; ++i) saxpy({1, 4}, 1, x, y, 4);
  EXPECT_EQ(driver.arguments, 0);
  saxpy({1, 4}, 2, x, y, 4);
  EXPECT_EQ(driver.arguments, 1);
  saxpy({1, 4}, 2, y, y, 4);
  EXPECT_EQ(driver.arguments, 2);
  EXPECT_EQ(driver.events, 0);
  EXPECT_LE(driver.flushes, 20);
  EXPECT_EQ(first_of(y), 3 * 643);
}

TEST_P(GpuDriver, ALaunchThroughTheAbiAllocatesAndLocksNothing) {
  const Counts control = count_during([] {
    std::mutex mutex;
    const std::lock_guard lock(mutex);
    static_cast<void>(devices());
  });
  ASSERT_GT(control.allocations, 0);
  ASSERT_GT(control.locks, 0);

  const Array x = floats(1);
  const Array y = floats(0);
  const Kernel saxpy = Module({.code = source + std::string("// Never run."), .language = "opencl"})
                           .get_function("saxpy");
  device->synchronize();
  driver.muted = true;
  saxpy({1, 4}, 0, x, y, 4);
  driver.launches = 0;
  const Counts counts = count_during([&] {
    for (int i = 0; i < 1000; ++i) saxpy({1, 4}, i, x, y, 4);
  });
  EXPECT_EQ(driver.launches, 1000);
  EXPECT_EQ(counts.allocations, 0);
  EXPECT_EQ(counts.locks, 0);
}

TEST_P(GpuDriver, ADriverThatInsistsOnMoreAlignmentThanAPoolGivesIsExplained) {
  if (GetParam() == "SVM") GTEST_SKIP() << "SVM needs no sub-buffers.";
  const Kernel saxpy = kernel("saxpy");
  device->synchronize();
  device->trim();
  const Array x = floats(1);
  const Array y = floats(0);
  driver.insists_on_alignment = true;
  const std::string message = message_of<UnsupportedError>([&] { saxpy({1, 4}, 1, x, y, 4); });
  EXPECT_NE(message.find("alignment of 512 bytes"), std::string::npos) << message;
  EXPECT_NE(message.find("pool_allocator=False"), std::string::npos) << message;
  driver.insists_on_alignment = false;
  saxpy({1, 4}, 1, x, y, 4);
  EXPECT_EQ(first_of(y), 1);
}

INSTANTIATE_TEST_SUITE_P(On, GpuDriver, ::testing::Values("SVM", "cl_mem"),
                         [](const auto& given) { return given.param; });

// A new process, since a lost device stays so.
TEST(GpuDriverDeathTest, ListingOpensNothingAndAFaultLosesTheDevice) {
  if (!find_device("cl_mem")) GTEST_SKIP() << "There is no OpenCL device.";
  ::testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto run = [] {
    const Device device = *find_device("cl_mem");
    std::fprintf(stderr, "contexts %d\n", strict_driver().contexts.load());
    const Stream stream(device);
    const Array array = zeros({1}, DType::of<int>(), {.stream = stream});
    strict_driver().faulted = true;
    message_of<DeviceError>([&] { stream.synchronize(); });
    strict_driver().faulted = false;
    std::fputs(message_of<DeviceError>([&] { array.fill(1, stream); }).c_str(), stderr);
    std::_Exit(0);
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(0), "contexts 0\n.*CL_OUT_OF_RESOURCES.*restarts");
}

TEST(GpuDriverDeathTest, AFailedFlushLosesTheDevice) {
  if (!find_device("cl_mem")) GTEST_SKIP() << "There is no OpenCL device.";
  ::testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto run = [] {
    const Stream stream(*find_device("cl_mem"));
    const Array array = zeros({1}, DType::of<int>(), {.stream = stream});
    stream.synchronize();
    strict_driver().flush_fails = true;
    message_of<Error>([&] { array.fill(1, stream); });
    strict_driver().flush_fails = false;
    std::fputs(message_of<DeviceError>([&] { array.fill(2, stream); }).c_str(), stderr);
    std::_Exit(0);
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(0), "CL_OUT_OF_HOST_MEMORY.*restarts");
}

}  // namespace
}  // namespace headrace::testing

int main(int argc, char** argv) {
  std::optional<headrace::testing::ScratchFolder> cache;
  if (std::getenv("HEADRACE_TEST_OPENCL_CACHE") == nullptr) {
    for (const char* name :
         {"HEADRACE_TEST_OPENCL_CACHE", "HEADRACE_CACHE_DIR", "POCL_CACHE_DIR"}) {
      setenv(name, (cache ? *cache : cache.emplace()).path().c_str(), 1);
    }
  }
  setenv("HEADRACE_OPENCL_LIBRARY", STRICT_DRIVER, 1);
  setenv("HEADRACE_OPENCL_MEMORY", "svm,buffer", 1);
  setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 1);
  ::testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
