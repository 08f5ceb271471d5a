// Inside a plug-in a failure is an exception; at the ABI it becomes a status and a message.
#pragma once

#include <headrace/plugin.h>

#include <stdexcept>
#include <string>
#include <type_traits>

namespace headrace::plugin {

class Failure : public std::runtime_error {
 public:
  Failure(hr_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  hr_status status() const noexcept { return status_; }

 private:
  hr_status status_;
};

// For a catch block: gives the exception's message to the core and returns its status. That of
// std::bad_alloc is HR_OUT_OF_MEMORY, and that of anything else but a Failure is HR_FAILED.
[[gnu::cold]] hr_status report_current_exception() noexcept;

// Runs `body`, which returns an hr_status, or nothing for HR_OK.
template <class Body>
hr_status guard(Body&& body) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return HR_OK;
    } else {
      return body();
    }
  } catch (...) {
    return report_current_exception();
  }
}

template <auto function>
struct Guarded;

template <class Result, class... Parameters, Result (*function)(Parameters...)>
struct Guarded<function> {
  static hr_status call(Parameters... arguments) noexcept {
    return guard([&] { return function(arguments...); });
  }
};

// A function that may throw, as an entry of a table: `.allocate = guarded<allocate>`.
template <auto function>
inline constexpr auto guarded = &Guarded<function>::call;

}  // namespace headrace::plugin
