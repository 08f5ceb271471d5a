#include "common/core.hpp"

namespace headrace::plugin {
namespace {

// Written before the core has the plug-in's table, so before any thread can read it.
const hr_core* attached = nullptr;

}  // namespace

void attach(const hr_core* core) noexcept { attached = core; }

const hr_core& core() noexcept { return *attached; }

}  // namespace headrace::plugin
