#pragma once

#include <unordered_set>
#include <vector>

#include "replay/lines.hpp"

namespace headrace::detail {

struct LogRow {
  enum class Action : std::uint8_t { allocate, free, failure };

  Action action;
  std::uint64_t pointer;
  std::uint64_t size;
  std::uint64_t stream;
  std::uint64_t line;
};

/// The rows of an allocation log, as it was written or as an editor or a spreadsheet saved it.
class LogReader {
 public:
  explicit LogReader(const std::string& path);

  std::optional<LogRow> next();
  std::uint64_t bytes_read() const { return lines_.bytes_read(); }
  /// The number of the last line if it was cut off, and so left out; else 0.
  std::uint64_t cut_line() const { return cut_line_; }

 private:
  struct Columns {
    std::size_t action, pointer, size;
    std::optional<std::size_t> stream;
    std::size_t count;
    bool operator==(const Columns&) const = default;
  };

  void split(std::string_view line);
  std::optional<Columns> as_header() const;
  LogRow parse() const;
  bool begins_another_stream(std::uint64_t stream) const;
  std::string_view field(std::size_t column, const char* name) const;
  [[noreturn]] void refuse(const char* name, std::string_view value, const char* expected) const;

  const std::string path_;
  Lines lines_;
  char separator_ = ',';
  std::vector<std::string_view> fields_;
  Columns columns_{};
  std::unordered_set<std::uint64_t> streams_;  // Some of those seen.
  std::uint64_t cut_line_ = 0;
};

}  // namespace headrace::detail
