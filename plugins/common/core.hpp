// The core's services, as one plug-in sees them.
#pragma once

#include <headrace/plugin.h>

namespace headrace::plugin {

// The first thing that headrace_plugin() does. Each plug-in links a copy of its own.
void attach(const hr_core* core) noexcept;

const hr_core& core() noexcept;

}  // namespace headrace::plugin
