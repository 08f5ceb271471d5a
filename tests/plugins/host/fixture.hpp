// The built host plug-in, with a device and a stream for each test.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <optional>

#include "harness.hpp"

namespace headrace::testing {

inline constexpr uint64_t millisecond = 1'000'000;
// Longer than any wait that ought to end, so that a fault fails a test and does not hang it.
inline constexpr uint64_t patience = 20'000 * millisecond;

// Throws, with the plug-in's message, unless the status is HR_OK.
void check(hr_status status);

::testing::AssertionResult contains(const std::string& text, const std::string& part);

// The host device reaches any memory by its address.
hr_location at(const void* pointer);

// Sets an environment variable, or unsets it for null, until the end of the scope.
class Setting {
 public:
  Setting(const char* name, const char* value);
  ~Setting();

 private:
  const char* name_;
  std::optional<std::string> previous_;
};

struct Shape {
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint64_t shared_memory = 0;
};

inline Shape linear(uint32_t blocks, uint32_t threads, uint64_t shared_memory = 0) {
  return {{blocks, 1, 1}, {threads, 1, 1}, shared_memory};
}

struct Module {
  Compiled compiled;
  std::shared_ptr<hr_module> loaded;

  hr_kernel* operator[](const std::string& name) const;
};

class Host : public ::testing::Test {
 protected:
  Host();
  ~Host() override;

  hr_stream* new_stream();
  hr_event* new_event();
  void finish(hr_stream* which) { check(waits.stream(which, patience)); }

  // Holds the stream up until open_gate().
  void stall(hr_stream* which);
  void open_gate();

  hr_device_info describe(int32_t ordinal = 0) const;
  Compiled compile(const Source& source) const;
  Module load(const Compiled& compiled) const;
  Module build(const Source& source) const { return load(compile(source)); }

  template <class... Values>
  void launch(hr_stream* which, hr_kernel* kernel, const Shape& shape, Values... values) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer is passed as its own bytes.
    launch_packed(which, kernel, shape, {static_cast<void*>(&values)...}, {sizeof(Values)...});
  }
  template <class... Values>
  void run(hr_kernel* kernel, const Shape& shape, Values... values) {
    launch(stream, kernel, shape, values...);
    finish(stream);
  }

  const hr_plugin& plugin;
  const hr_wait_extension& waits;
  const hr_memory_extension& memory;
  const hr_kernel_extension& kernels;
  hr_device* device = nullptr;
  hr_stream* stream = nullptr;

 private:
  void launch_packed(hr_stream* which, hr_kernel* kernel, const Shape& shape,
                     const std::vector<void*>& values, const std::vector<uint32_t>& sizes);

  std::vector<hr_stream*> streams_;
  std::vector<hr_event*> events_;
  std::atomic<bool> gate_is_open_ = false;
};

// Runs each test with the default compiler, and with clang++ where that is installed.
class EachCompiler : public Host, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override;

 private:
  std::optional<Setting> compiler_;
};

#define INSTANTIATE_FOR_EACH_COMPILER(suite)                               \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values("default", "clang"), \
                           [](const auto& test) { return std::string(test.param); })

}  // namespace headrace::testing
