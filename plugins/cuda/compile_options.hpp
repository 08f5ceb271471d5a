// Turns a request's options, as people write them, into NVRTC's.
#pragma once

#include <headrace/plugin.h>

#include <string>
#include <vector>

namespace headrace::plugin::cuda {

struct CompileOptions {
  std::vector<std::string> arguments;     // Always for a real architecture, to give a cubin.
  std::vector<std::string> user_folders;  // Where the user's own headers are sought.
  std::string macros;      // Directives for -D and -U, to be included before the source.
  bool wants_ptx = false;  // A virtual architecture other than the device's, which only PTX serves.
};

CompileOptions compile_options(const hr_compile_request& request);

}  // namespace headrace::plugin::cuda
