// Reads NVRTC's log, which holds what it thinks of the probe as well as of the user's source.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace headrace::plugin::cuda {

// The probes follow the source as a file of this name, with probe i on line i + 1.
inline constexpr std::string_view probe_file = "__headrace_probes";

// The indices of the probes that caused errors.
std::set<size_t> failed_probes(std::string_view log);

// Whether an error refers to a declaration in the header.
bool clashes_with(std::string_view log, std::string_view header);

// Without what concerns the probe, and with errors in requested names put in plain words.
std::string log_for_user(std::string_view log, std::string_view file_name);

}  // namespace headrace::plugin::cuda
