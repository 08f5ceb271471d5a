#include "host/compile_log.hpp"

#include <charconv>

#include "common/probe.hpp"
#include "host/files.hpp"

namespace headrace::host {
namespace {

using Lines = std::vector<std::string_view>;
constexpr size_t npos = std::string_view::npos;

bool has(std::string_view text, std::string_view part) { return text.find(part) != npos; }

void replace_all(std::string& text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
}

bool is_caret(std::string_view line) {
  return has(line, "^") && line.find_first_not_of(" \t^~") == npos;
}

// g++ sets quoted source behind a bar. Older clang++ prints it bare, over a caret.
bool is_quotation(const Lines& lines, size_t i) {
  const size_t mark = lines[i].find_first_not_of(" +0123456789");
  if (mark != npos && lines[i][mark] == '|') return true;
  return is_caret(lines[i]) || (i + 1 < lines.size() && is_caret(lines[i + 1]));
}

bool is_include_chain(std::string_view line) {
  return line.starts_with("In file included from ") || line.starts_with("                 from ");
}

bool is_internal(std::string_view line, const LogPaths& paths) {
  if (plugin::mentions_probe(line) || has(line, "__HEADRACE")) return true;
  const std::string prelude = paths.private_folder + "/prelude/";
  if (has(line, prelude + "entries.h") || has(line, prelude + "probe.h")) return true;
  if (is_include_chain(line)) {
    return has(line, prelude) || has(line, "<command-line>") || has(line, "<built-in>");
  }
  // The count includes what is dropped here.
  return line.ends_with(" generated.");
}

// "<folder>/prelude/maths.h:12:3: note: ..." becomes "<built-in>: note: ...".
std::string without_location(std::string_view line) {
  return "<built-in>" + std::string(line.substr(std::min(line.find(": "), line.size())));
}

}  // namespace

std::string clean_log(std::string_view output, const LogPaths& paths) {
  const Lines lines = split(output, '\n');
  std::string log;
  bool quoting = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = lines[i];
    if (is_quotation(lines, i)) {
      if (quoting) log.append(line).append("\n");
    } else if (is_internal(line, paths)) {
      quoting = false;
    } else {
      quoting = !line.starts_with(paths.private_folder) || line.starts_with(paths.copy_folder);
      log.append(quoting ? line : without_location(line)).append("\n");
    }
  }
  replace_all(log, paths.copy_folder, paths.user_folder);
  replace_all(log, paths.private_folder + "/", "");
  return log;
}

std::set<size_t> blamed_kernels(std::string_view output) {
  std::set<size_t> kernels;
  const std::string start = std::string(generated_file) + ":";
  for (const std::string_view line : split(output, '\n')) {
    if (!line.starts_with(start) || !has(line, " error: ")) continue;
    size_t number = 0;
    std::from_chars(line.data() + start.size(), line.data() + line.size(), number);
    if (number > 0) kernels.insert(number - 1);
  }
  return kernels;
}

std::set<std::string> undefined_names(std::string_view output) {
  // The words of GNU ld, gold and lld.
  static constexpr std::string_view phrases[] = {"undefined reference to `",
                                                 "undefined reference to '",
                                                 "undefined symbol: ", "undefined hidden symbol: "};
  std::set<std::string> names;
  for (const std::string_view line : split(output, '\n')) {
    for (const std::string_view phrase : phrases) {
      const size_t at = line.find(phrase);
      if (at == npos) continue;
      const std::string_view rest = line.substr(at + phrase.size());
      names.emplace(rest.substr(0, rest.rfind('\'')));
    }
  }
  return names;
}

}  // namespace headrace::host
