// A temporary folder for a test's files.
#pragma once

#include <string>
#include <string_view>

namespace headrace::testing {

class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::string& path() const { return path_; }
  // Makes the folders that `name` needs, and returns the file's path.
  std::string write(const std::string& name, std::string_view text) const;
  std::string read(const std::string& name) const;

 private:
  std::string path_;
};

}  // namespace headrace::testing
