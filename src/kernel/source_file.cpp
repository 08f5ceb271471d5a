#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include <filesystem>
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "headrace/module.hpp"

namespace headrace {
namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

std::string read_file(const std::string& path) {
  const std::unique_ptr<std::FILE, Close> file(std::fopen(path.c_str(), "rbe"));
  std::string text;
  char block[16384];
  while (file != nullptr && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(block, std::fread(block, 1, sizeof block, file.get()));
  }
  if (file == nullptr || std::ferror(file.get()) != 0) {
    throw std::system_error(errno, std::generic_category(), "Cannot read " + path);
  }
  return text;
}

}  // namespace

ModuleSource read_source(const std::string& path) {
  std::string code = read_file(path);
  if (code.find('\0') != std::string::npos || path.ends_with(".ptx")) {
    throw UnsupportedError(
        detail::concat(path, " is not CUDA C++ source text. Pass the source, saved as UTF-8."));
  }
  if (code.starts_with("\xEF\xBB\xBF")) code.erase(0, 3);
  // Absolute, since it is compiled later, perhaps from another directory.
  return {.code = std::move(code), .file_name = std::filesystem::absolute(path)};
}

}  // namespace headrace
