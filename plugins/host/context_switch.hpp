// Switching between stacks. Only the registers that a call preserves are saved: fibers share their
// thread's signal mask and floating-point environment.
#pragma once

#include <cstddef>

namespace headrace::host {

// A suspended stack.
using Context = void*;

// Stores the caller's context in `from`, and resumes `to`, whose own call returns `value`.
extern "C" unsigned headrace_switch_context(Context* from, Context to, unsigned value);

// A context that calls start(argument), which must not return. `top` is aligned to 16 bytes.
Context make_context(std::byte* top, void (*start)(void*), void* argument);

}  // namespace headrace::host
