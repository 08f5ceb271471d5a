#include <pthread.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>

#include "fixture.hpp"

namespace headrace::testing {
namespace {

using namespace std::chrono_literals;

void increment(void* counter, hr_status /*status*/) { ++*static_cast<int*>(counter); }

auto thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

template <class Condition>
bool eventually(Condition condition) {
  for (int i = 0; i < 10'000 && !condition(); ++i) std::this_thread::sleep_for(1ms);
  return condition();
}

TEST_F(Host, AStalledStreamHoldsUpOnlyThoseThatWaitForIt) {
  hr_stream* stalled = new_stream();
  hr_stream* follower = new_stream();
  int value = 0;
  int seen = -1;
  stall(stalled);
  check(plugin.stream_callback(stalled, increment, &value));

  // The wait outlives both the recording and the event.
  hr_event* event = nullptr;
  check(plugin.event_create(device, &event));
  check(plugin.event_record(event, stalled));
  EXPECT_EQ(plugin.event_query(event), HR_NOT_READY);
  EXPECT_EQ(waits.event(event, millisecond), HR_NOT_READY);
  check(plugin.stream_wait(follower, event));
  check(plugin.event_record(event, stream));
  EXPECT_EQ(plugin.event_query(event), HR_OK);
  check(plugin.event_destroy(event));
  const hr_location source = at(&value);
  check(plugin.download(follower, &seen, &source, sizeof seen));

  int unrelated = 0;
  check(plugin.stream_callback(stream, increment, &unrelated));
  finish(stream);
  EXPECT_EQ(unrelated, 1);

  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(waits.stream(follower, 20 * millisecond), HR_NOT_READY);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 20ms);
  open_gate();
  check(waits.device(device));
  EXPECT_EQ(seen, 1);
}

TEST_F(Host, EventsOrderWorkThatPassesBackAndForth) {
  hr_stream* streams[] = {stream, new_stream(), new_stream()};
  hr_event* event = new_event();
  int counter = 0;
  for (int i = 0; i < 3000; ++i) {
    check(plugin.stream_callback(streams[i % 3], increment, &counter));
    check(plugin.event_record(event, streams[i % 3]));
    check(plugin.stream_wait(streams[(i + 1) % 3], event));
  }
  check(waits.event(event, UINT64_MAX));
  EXPECT_EQ(counter, 3000);
}

TEST_F(Host, ManyThreadsMayQueueAndWaitOnOneStream) {
  std::array<int, 4> counters{};
  std::vector<std::jthread> threads;
  threads.reserve(counters.size());
  for (int& counter : counters) {
    threads.emplace_back([&, event = new_event()] {
      for (int i = 1; i <= 1000; ++i) {
        check(plugin.stream_callback(stream, increment, &counter));
        check(plugin.event_record(event, stream));
        check(waits.event(event, patience));
        ASSERT_EQ(counter, i);
      }
    });
  }
}

TEST_F(Host, AFullQueueMakesTheCallerWait) {
  constexpr int total = 100'000;
  int ran = 0;
  std::atomic<int> queued = 0;
  stall(stream);
  std::thread producer([&] {
    for (; queued < total; ++queued) check(plugin.stream_callback(stream, increment, &ran));
  });
  EXPECT_TRUE(eventually([&] { return queued > 30'000; }));
  std::this_thread::sleep_for(100ms);
  EXPECT_LT(queued, 40'000);
  open_gate();
  producer.join();
  finish(stream);
  EXPECT_EQ(ran, total);
}

TEST_F(Host, AStreamsThreadStartsWithItsWorkAndEndsWithIt) {
  const auto before = thread_count();
  std::vector<hr_stream*> streams(50);
  for (hr_stream*& each : streams) check(plugin.stream_create(device, 0, 0, &each));
  EXPECT_LE(thread_count(), before);

  hr_event* event = new_event();
  int ran = 0;
  for (hr_stream* each : streams) {
    check(plugin.stream_callback(each, increment, &ran));
    check(plugin.event_record(event, each));
    finish(each);
    check(plugin.stream_destroy(each));
  }
  EXPECT_EQ(ran, 50);
  EXPECT_EQ(plugin.event_query(event), HR_OK);
  // A sanitizer may have started a thread of its own.
  EXPECT_TRUE(eventually([&] { return thread_count() <= before + 1; }));
}

TEST_F(Host, StreamsThreadsLeaveSignalsToTheProgram) {
  sigset_t blocked;
  const auto read_mask = [](void* mask, hr_status) {
    pthread_sigmask(SIG_BLOCK, nullptr, static_cast<sigset_t*>(mask));
  };
  check(plugin.stream_callback(stream, read_mask, &blocked));
  finish(stream);
  EXPECT_TRUE(sigismember(&blocked, SIGINT));
  EXPECT_TRUE(sigismember(&blocked, SIGTERM));
  EXPECT_FALSE(sigismember(&blocked, SIGSEGV));
  read_mask(&blocked, HR_OK);
  EXPECT_FALSE(sigismember(&blocked, SIGINT));
}

TEST_F(Host, TimedEventsNoteWhenTheStreamReachedThem) {
  const auto& timing = *find_extension<hr_timing_extension>(plugin, HR_TIMING_EXTENSION);
  hr_event* start = nullptr;
  hr_event* end = nullptr;
  check(timing.event_create(device, &start));
  check(timing.event_create(device, &end));
  const auto began = std::chrono::steady_clock::now();
  check(plugin.event_record(start, stream));
  stall(stream);
  check(plugin.event_record(end, stream));
  std::this_thread::sleep_for(20ms);
  open_gate();
  check(waits.event(end, patience));
  const std::chrono::duration<double, std::milli> most = std::chrono::steady_clock::now() - began;
  std::this_thread::sleep_for(5ms);

  double milliseconds = 0;
  check(timing.elapsed(start, end, &milliseconds));
  EXPECT_GE(milliseconds, 20);
  EXPECT_LE(milliseconds, most.count());
  check(plugin.event_destroy(start));
  check(plugin.event_destroy(end));
}

}  // namespace
}  // namespace headrace::testing
