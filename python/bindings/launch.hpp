#pragma once

#include <nanobind/nanobind.h>

namespace headrace::python {

/// RawKernel's `tp_call`. It reads its arguments itself, which costs a fraction of a bound method.
PyObject* call_kernel(PyObject* self, PyObject* positional, PyObject* keywords) noexcept;

}  // namespace headrace::python
