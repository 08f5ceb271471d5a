#pragma once

#include <cstddef>
#include <functional>

namespace headrace::detail {

/// Runs `work` on the calling thread and on up to `threads` - 1 others, as they come free, and
/// returns when all that started have finished; then throws the first exception, if any. `work`
/// must do all that is left by itself, so that nothing waits for a helper that comes late.
void work_together(std::size_t threads, const std::function<void(bool is_caller)>& work);

}  // namespace headrace::detail
