// Streams and addresses as other libraries hold them.
#pragma once

#include <headrace/plugin.h>

#include <optional>

namespace headrace::plugin::cuda {

// Nothing for an address that the driver does not know, such as one of pageable memory.
std::optional<hr_native_address> find_address(uint64_t address);

extern const hr_native_extension native_extension;

}  // namespace headrace::plugin::cuda
