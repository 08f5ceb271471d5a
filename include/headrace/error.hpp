#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace headrace {

/// The base of every failure that is not a bad argument.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct OutOfMemoryError : Error {
  using Error::Error;
};

class CompileError : public Error {
 public:
  CompileError(const std::string& message, std::string log)
      : Error(message), log_(std::move(log)) {}
  const std::string& log() const { return log_; }

 private:
  std::string log_;
};

struct DeviceError : Error {
  using Error::Error;
};

struct UnsupportedError : Error {
  using Error::Error;
};

struct PluginError : Error {
  using Error::Error;
};

struct ShareError : Error {
  using Error::Error;
};

// Bad arguments. These are thrown before anything is queued.

struct TypeError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

struct ValueError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

struct OverflowError : std::overflow_error {
  using std::overflow_error::overflow_error;
};

struct IndexError : std::out_of_range {
  using std::out_of_range::out_of_range;
};

}  // namespace headrace
