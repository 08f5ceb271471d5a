// Python's functions, as memory resources call them.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <string>

#include "headrace/mr/callback.hpp"

namespace headrace::python {

namespace nb = nanobind;

mr::CallbackMemoryResource::Allocate as_allocate(nb::handle function);
mr::CallbackMemoryResource::Deallocate as_deallocate(nb::handle function);
std::function<bool(std::size_t)> as_failure_callback(nb::handle function);
/// On a thread that Python does not know, it gives the native stack instead.
std::function<std::string()> as_locator(nb::handle function);

/// For exit. A device keeps its resource for ever, and a function would keep its module's objects.
void drop_callables();

}  // namespace headrace::python
