// Real ELF files for the tests, from the compilers on this machine.
#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "scratch_folder.hpp"

namespace headrace::testing {

inline std::string host_binary(const std::string& source, const std::string& flags,
                               const std::string& compiler = HEADRACE_TEST_CXX) {
  const ScratchFolder folder;
  folder.write("in.cpp", source);
  const std::string command =
      "cd '" + folder.path() + "' && '" + compiler + "' " + flags + " in.cpp -o out 2>log";
  // NOLINTNEXTLINE(bugprone-command-processor): all of the text is the test's own.
  if (std::system(command.c_str()) != 0) throw std::runtime_error(folder.read("log"));
  return folder.read("out");
}

}  // namespace headrace::testing
