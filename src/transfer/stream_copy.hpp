#pragma once

#include <cstddef>

namespace headrace::detail {

/// As memcpy, for a target that will not be read soon: it is written without first being fetched
/// into the cache, which saves a third of the memory traffic.
void stream_copy(std::byte* to, const std::byte* from, std::size_t count);

}  // namespace headrace::detail
