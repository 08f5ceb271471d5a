#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "headrace/mr/adaptor.hpp"

namespace headrace::detail {
class LogFile;
}

namespace headrace::mr {

/// The first line of a log, which also names its format: any change to the rows changes this line.
inline constexpr std::string_view log_header = "Thread,Time,Action,Pointer,Size,Stream";

/// Writes a line of CSV for each request and each free. Lines are not buffered, so a log survives
/// the crash that it is meant to explain.
class LoggingResourceAdaptor final : public ResourceAdaptor {
 public:
  /// Replaces the file, and ends any older log in it. If `path` is empty, HEADRACE_LOG_FILE names
  /// it, or else RMM_LOG_FILE.
  LoggingResourceAdaptor(const std::shared_ptr<MemoryResource>& upstream, const std::string& path);
  LoggingResourceAdaptor(const std::shared_ptr<MemoryResource>& upstream,
                         std::unique_ptr<detail::LogFile> file);
  ~LoggingResourceAdaptor() override;

  Block allocate(std::size_t bytes, const Stream& stream) override;
  void deallocate(const Block& block, const Stream& stream) noexcept override;

  /// Absolute.
  const std::string& path() const;
  /// Throws if a line could not be written. Allocation goes on regardless.
  void flush() const;

 private:
  void log(const char* action, std::uint64_t pointer, std::uint64_t size,
           const Stream& stream) noexcept;

  const std::unique_ptr<detail::LogFile> file_;
};

/// The absolute path that a LoggingResourceAdaptor would write to.
std::string resolve_log_path(const std::string& path);

}  // namespace headrace::mr
