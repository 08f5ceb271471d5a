#pragma once

#include <exception>

namespace headrace::python {

/// Sets Python's error from any C++ exception, for code that Python calls without nanobind.
void set_python_error(const std::exception_ptr& error) noexcept;

}  // namespace headrace::python
