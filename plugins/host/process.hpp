// Runs a program, with no shell in between.
#pragma once

#include <string>
#include <vector>

#include "host/temporary_folder.hpp"

namespace headrace::host {

using Arguments = std::vector<std::string>;

struct Outcome {
  bool succeeded;
  std::string output;  // Both streams, in the C locale.
};

// `arguments[0]` is the program's path. Its own temporary files go in `folder`.
Outcome run_process(const Arguments& arguments, const TemporaryFolder& folder);

}  // namespace headrace::host
