#include "replay/log_reader.hpp"

#include <algorithm>
#include <charconv>

#include "base/json.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "headrace/mr/logging.hpp"

namespace headrace::detail {
namespace {

constexpr std::uint64_t max_title_lines = 100;
constexpr std::size_t max_remembered_streams = 1024;

// `word` is in lower case.
bool is_word(std::string_view text, std::string_view word) {
  return std::ranges::equal(
      text, word, [](char a, char b) { return (a >= 'A' && a <= 'Z' ? a - 'A' + 'a' : a) == b; });
}

std::vector<std::string_view> missing_columns(const std::vector<std::string_view>& header) {
  std::vector<std::string_view> names{"action", "pointer", "size"};
  std::erase_if(names, [&](std::string_view name) {
    return std::ranges::any_of(header, [name](auto field) { return is_word(field, name); });
  });
  return names;
}

std::string_view without_padding(std::string_view text) {
  const auto pads = [](char c) { return c == ' ' || c == '\t' || c == '"'; };
  while (!text.empty() && pads(text.front())) text.remove_prefix(1);
  while (!text.empty() && pads(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<std::uint64_t> whole_number(std::string_view text, int base) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

std::optional<std::uint64_t> handle_in(std::string_view text) {
  if (is_word(text, "(nil)")) return 0;
  return whole_number(is_word(text.substr(0, 2), "0x") ? text.substr(2) : text, 16);
}

// Bytes are whole, so "4.096" and "4,096" can only be 4096, and "4096.0" and "4096,00" are too.
std::optional<std::uint64_t> bytes_in(std::string_view text) {
  if (const auto plain = whole_number(text, 10)) return plain;
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  if (const std::size_t point = text.find_last_of(".,"); point != std::string_view::npos) {
    const std::string_view fraction = text.substr(point + 1);
    if (fraction == "0" || fraction == "00") text = text.substr(0, point);
  }
  std::string digits;
  for (bool first = true; !text.empty(); first = false) {
    const std::size_t run = std::ranges::find_if_not(text, is_digit) - text.begin();
    const bool alone = first && run == text.size();
    if (!alone && (first ? run == 0 || run > 3 : run != 3)) return std::nullopt;
    digits += text.substr(0, run);
    text.remove_prefix(run);
    for (const std::string_view mark : {",", ".", " ", "'", "\u00a0", "\u202f", "\xa0"}) {
      if (text.size() <= mark.size() || !text.starts_with(mark)) continue;
      text.remove_prefix(mark.size());
      break;
    }
  }
  return whole_number(digits, 10);
}

}  // namespace

LogReader::LogReader(const std::string& path) : path_(path), lines_(path) {
  std::string fault = " has no header line";
  while (const std::optional<std::string_view> line = lines_.next()) {
    for (const char candidate : {',', ';', '\t', '|'}) {
      separator_ = candidate;
      split(*line);
      if (const std::optional<Columns> found = as_header()) {
        columns_ = *found;
        return;
      }
      if (const auto missing = missing_columns(fields_); missing.size() == 1) {
        fault = concat(", line ", lines_.number(), ": the header has no ", missing[0], " column");
      }
    }
    if (lines_.number() == max_title_lines) break;
  }
  throw ValueError(concat(path, lines_.number() == 0 ? " is empty" : fault,
                          ". An allocation log begins with ", mr::log_header,
                          "; write one with reinitialize(logging=True)."));
}

void LogReader::split(std::string_view line) {
  fields_.clear();
  bool quoted = false;
  std::size_t begin = 0;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    if (at < line.size() && line[at] == '"') quoted = !quoted;
    if (at < line.size() && (quoted || line[at] != separator_)) continue;
    fields_.push_back(without_padding(line.substr(begin, at - begin)));
    begin = at + 1;
  }
}

std::optional<LogReader::Columns> LogReader::as_header() const {
  const auto find = [this](std::string_view name) -> std::optional<std::size_t> {
    const auto found = std::ranges::find_if(fields_, [&](auto f) { return is_word(f, name); });
    return found != fields_.end() ? std::optional(found - fields_.begin()) : std::nullopt;
  };
  const auto action = find("action"), pointer = find("pointer"), size = find("size");
  if (!action || !pointer || !size) return std::nullopt;
  return Columns{*action, *pointer, *size, find("stream"), fields_.size()};
}

void LogReader::refuse(const char* name, std::string_view value, const char* expected) const {
  throw ValueError(concat(path_, ", line ", lines_.number(), ": the ", name, " is ",
                          value.empty() ? "missing" : json_string(value.substr(0, 40)),
                          ". It should be ", expected, "."));
}

std::string_view LogReader::field(std::size_t column, const char* name) const {
  if (column >= fields_.size()) refuse(name, "", "in the column that the header gives it");
  return fields_[column];
}

LogRow LogReader::parse() const {
  using Action = LogRow::Action;
  const std::string_view word = field(columns_.action, "Action");
  const Action action = is_word(word, "allocate") ? Action::allocate
                        : is_word(word, "free")   ? Action::free
                                                  : Action::failure;
  if (action == Action::failure && !is_word(word, "allocate failure")) {
    refuse("Action", word, "allocate, free or allocate failure");
  }
  for (std::size_t extra = columns_.count; extra < fields_.size(); ++extra) {
    if (fields_[extra].empty()) continue;
    throw ValueError(concat(path_, ", line ", lines_.number(),
                            ": it has more fields than the header's ", columns_.count,
                            ". Put quotes round any that holds the separator."));
  }
  const auto handle = [this](std::size_t column, const char* name) {
    const std::optional<std::uint64_t> value = handle_in(field(column, name));
    if (!value) refuse(name, fields_[column], "hexadecimal, as in 0x7f3a4c000000");
    return *value;
  };
  const std::uint64_t pointer = handle(columns_.pointer, "Pointer");
  const std::optional<std::uint64_t> size = bytes_in(field(columns_.size, "Size"));
  if (!size) refuse("Size", fields_[columns_.size], "a whole number of bytes, with all its digits");
  return {action, pointer, *size, columns_.stream ? handle(*columns_.stream, "Stream") : 0,
          lines_.number()};
}

// A last line without its end may be whole, or may have lost the last digits of its stream.
bool LogReader::begins_another_stream(std::uint64_t stream) const {
  return stream != 0 && !streams_.contains(stream) &&
         std::ranges::any_of(streams_, [stream](std::uint64_t known) {
           while (known > stream) known >>= 4;
           return known == stream;
         });
}

std::optional<LogRow> LogReader::next() {
  while (const std::optional<std::string_view> line = lines_.next()) {
    split(*line);
    if (std::ranges::all_of(fields_, &std::string_view::empty)) continue;
    try {
      const LogRow row = parse();
      if (!lines_.unfinished() || !begins_another_stream(row.stream)) {
        if (streams_.size() < max_remembered_streams) streams_.insert(row.stream);
        return row;
      }
    } catch (const ValueError&) {
      if (as_header() == columns_) continue;  // Where logs were joined.
      if (!lines_.unfinished()) throw;
    }
    cut_line_ = lines_.number();
  }
  return std::nullopt;
}

}  // namespace headrace::detail
