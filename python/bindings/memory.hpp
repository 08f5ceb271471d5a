// What the bindings of memory share.
#pragma once

#include <nanobind/nanobind.h>

#include "headrace/memory.hpp"

namespace headrace::python {

namespace nb = nanobind;

/// An integer, a whole float or text.
Size to_size(nb::handle object, const char* what);
std::uint64_t to_byte_count(nb::handle object, const char* what);
/// Takes None.
std::optional<mr::Backing> to_backing(nb::handle object);
nb::object to_python(const MemoryStats& stats);

void bind_memory_resources(nb::module_& m);
void bind_memory_hooks(nb::module_& m);

}  // namespace headrace::python
