#pragma once

#include <sys/stat.h>

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>

namespace headrace::detail {

/// A log's file. Opening it can fail but spoils nothing; beginning it replaces it and cannot fail.
class LogFile {
 public:
  explicit LogFile(std::string name);
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  /// Removes a file that it created and never began.
  ~LogFile();

  /// Empties the file, and ends every other log in it, whose frees would match no request.
  void begin();
  void write(std::string_view line) noexcept;
  /// Why a line could not be written, or 0.
  int error() const { return error_; }

  const std::string path;

 private:
  int file_;
  struct stat status_ {};
  bool provisional_;
  std::atomic<int> error_{0};
  std::mutex mutex_;
  bool ended_ = false;
};

}  // namespace headrace::detail
