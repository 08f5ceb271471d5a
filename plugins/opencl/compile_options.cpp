#include "opencl/compile_options.hpp"

#include <fcntl.h>

#include <algorithm>

namespace headrace::plugin::opencl {
namespace {

std::string without_blanks(std::string text) {
  text.erase(0, text.find_first_not_of(' '));
  return text.erase(text.find_last_not_of(' ') + 1);
}

// OpenCL programs often give all their options as one string.
std::vector<std::string> separate_options(const hr_compile_request& request) {
  std::vector<std::string> options;
  for (size_t i = 0; i < request.option_count; ++i) {
    const std::string given = request.options[i];
    size_t start = 0;
    bool quoted = false;
    for (size_t at = 0; at <= given.size(); ++at) {
      if (at < given.size() && given[at] == '"') quoted = !quoted;
      const bool next_begins = !quoted && given.starts_with('-') && at + 2 < given.size() &&
                               given.compare(at, 2, " -") == 0 && given[at + 2] != ' ';
      if (at < given.size() && !next_begins) continue;
      options.push_back(without_blanks(given.substr(start, at - start)));
      start = at;
    }
  }
  std::erase(options, "");
  return options;
}

void add_folder(CompileOptions& options, std::string folder) {
  if (folder.size() > 2 && folder.starts_with('"') && folder.ends_with('"')) {
    folder = folder.substr(1, folder.size() - 2);
  }
  const std::string path = options.folders.emplace_back(std::filesystem::absolute(folder));
  if (path.find_first_of(" \t\n\"'\\") == std::string::npos) {
    options.text += " -I " + path;
  } else if (Descriptor opened(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)); opened) {
    const std::string alias = "/proc/self/fd/" + std::to_string(opened.get());
    options.text += " -I " + alias;
    options.aliases.push_back({std::move(opened), alias + '/', path + '/'});
  }
}

bool reads_no_file(const std::string& option) {
  return !option.starts_with('-') ||
         std::ranges::any_of(
             std::initializer_list<const char*>{"-D", "-U", "-cl-", "-w", "-Werror"},
             [&](const char* start) { return option.starts_with(start); });
}

}  // namespace

std::string CompileOptions::restore_paths(std::string log) const {
  for (const auto& [folder, alias, path] : aliases) {
    for (size_t at = 0; (at = log.find(alias, at)) != std::string::npos; at += path.size()) {
      log.replace(at, alias.size(), path);
    }
  }
  return log;
}

CompileOptions compile_options(const hr_compile_request& request) {
  CompileOptions options;
  const std::filesystem::path file = request.file_name != nullptr ? request.file_name : "";
  if (file.has_parent_path()) add_folder(options, file.parent_path());
  const std::vector<std::string> given = separate_options(request);
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i] == "-I" && i + 1 < given.size()) {
      add_folder(options, given[++i]);
    } else if (given[i].starts_with("-I") && given[i].size() > 2) {
      add_folder(options, without_blanks(given[i].substr(2)));
    } else {
      options.text += ' ' + given[i];
      options.may_read_files |= !reads_no_file(given[i]);
    }
  }
  return options;
}

}  // namespace headrace::plugin::opencl
