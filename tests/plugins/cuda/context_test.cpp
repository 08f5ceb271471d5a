// Living beside other libraries: their contexts, streams and captures.
#include <cuda.h>

#include <thread>

#include "gpu_fixture.hpp"

namespace headrace::testing {
namespace {

CUcontext current_context() {
  CUcontext context = nullptr;
  call_driver("cuCtxGetCurrent", &context);
  return context;
}

class Contexts : public Gpu {
 protected:
  template <class Body>
  void on_new_thread(Body body) {
    std::thread([&] { EXPECT_NO_THROW(body()) << last_error(); }).join();
  }

  void expect_round_trip() {
    const std::vector<int> values{1, 2, 3};
    EXPECT_EQ(downloaded<int>(uploaded(values), 3), values);
  }

  hr_native_stream identify(uint64_t handle) {
    auto found = sized<hr_native_stream>();
    require(native->stream_identify(device, handle, &found));
    return found;
  }
};

TEST_F(Contexts, ThreadWithoutOneWorksAndReportsNoDevice) {
  const hr_location block = allocate(256);
  on_new_thread([&] {
    auto found = sized<hr_native_address>();
    ASSERT_HR_OK(native->address_identify(block.address, &found));
    EXPECT_EQ(native->current_device(), -1);
    expect_round_trip();
    EXPECT_EQ(native->current_device(), -1);
  });
}

TEST_F(Contexts, PrimaryContextSetByAnotherLibraryIsReported) {
  on_new_thread([&] {
    CUcontext primary = nullptr;
    ASSERT_EQ(call_driver("cuDevicePrimaryCtxRetain", &primary, 0), 0);
    ASSERT_EQ(call_driver("cuCtxSetCurrent", primary), 0);
    expect_round_trip();
    EXPECT_EQ(native->current_device(), 0);
  });
}

TEST_F(Contexts, ForeignContextIsLeftAsFound) {
  on_new_thread([&] {
    CUcontext foreign = nullptr;
    ASSERT_EQ(call_driver("cuCtxCreate_v2", &foreign, 0U, 0), 0);
    expect_round_trip();
    auto start = sized<hr_location>();
    EXPECT_EQ(plugin.allocate(device, uint64_t{1} << 50, &start), HR_OUT_OF_MEMORY) << last_error();
    EXPECT_EQ(current_context(), foreign);
    EXPECT_EQ(native->current_device(), 0);
    ASSERT_EQ(call_driver("cuCtxDestroy_v2", foreign), 0);
    EXPECT_EQ(current_context(), nullptr);
  });
}

TEST_F(Contexts, StreamHandlesAreIdentified) {
  EXPECT_EQ(native->stream_handle(default_stream), 0U);
  EXPECT_EQ(identify(0).flags, HR_NATIVE_STREAM_DEFAULT);
  EXPECT_EQ(identify(1).flags, HR_NATIVE_STREAM_DEFAULT);
  EXPECT_EQ(identify(0).id, identify(1).id);
  EXPECT_EQ(identify(2).flags, HR_NATIVE_STREAM_PER_THREAD);
  auto found = sized<hr_native_stream>();
  EXPECT_EQ(native->stream_identify(device, 7, &found), HR_INVALID_ARGUMENT);

  const uint64_t first = identify(native->stream_handle(stream)).id;
  ASSERT_HR_OK(plugin.stream_destroy(stream));
  ASSERT_HR_OK(plugin.stream_create(device, -100, 0, &stream));
  EXPECT_NE(identify(native->stream_handle(stream)).id, first);
}

TEST_F(Contexts, AnotherLibrarysCaptureSurvives) {
  hr_event* event = nullptr;
  ASSERT_HR_OK(plugin.event_create(device, &event));
  ASSERT_HR_OK(plugin.event_record(event, stream));
  CUstream foreign = nullptr;
  ASSERT_EQ(call_driver("cuStreamCreate", &foreign, CU_STREAM_NON_BLOCKING), 0);
  const auto handle = reinterpret_cast<uint64_t>(foreign);
  const uint64_t id = identify(handle).id;
  hr_stream* adopted = nullptr;
  ASSERT_HR_OK(native->stream_adopt(device, handle, &adopted));

  ASSERT_EQ(call_driver("cuStreamBeginCapture_v2", foreign, CU_STREAM_CAPTURE_MODE_GLOBAL), 0);
  int32_t capturing = 0;
  EXPECT_EQ(native->stream_is_capturing(adopted, &capturing), HR_OK);
  EXPECT_EQ(capturing, 1);
  EXPECT_NO_THROW({
    EXPECT_EQ(identify(handle).id, id);
    require(wait->event(event, UINT64_MAX));
    require(plugin.event_query(event));
    expect_round_trip();
  }) << last_error();
  CUgraph graph = nullptr;
  ASSERT_EQ(call_driver("cuStreamEndCapture", foreign, &graph), 0);

  call_driver("cuGraphDestroy", graph);
  EXPECT_EQ(call_driver("cuStreamDestroy_v2", foreign), 0);
  ASSERT_HR_OK(plugin.stream_destroy(adopted));
  ASSERT_HR_OK(plugin.event_destroy(event));
}

}  // namespace
}  // namespace headrace::testing
