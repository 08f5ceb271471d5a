// Turns what the compiler and the linker print into a log about the user's source alone.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace headrace::host {

// The file that generated code claims to be in. Kernel `i` has line `i + 1` of it.
inline constexpr std::string_view generated_file = "<__headrace>";

struct LogPaths {
  std::string private_folder;  // Holds the prelude and the copy of the source.
  std::string copy_folder;     // Where that copy is, with a final slash.
  std::string user_folder;     // What the request called that place; perhaps empty.
};

// Under the user's own file names, and without what concerns generated code.
std::string clean_log(std::string_view output, const LogPaths& paths);

// The kernels whose generated code the output blames for an error.
std::set<size_t> blamed_kernels(std::string_view output);

// What the linker found no definition of.
std::set<std::string> undefined_names(std::string_view output);

}  // namespace headrace::host
