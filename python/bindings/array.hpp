#pragma once

#include <nanobind/nanobind.h>

#include "headrace/array.hpp"

namespace headrace::python {

namespace nb = nanobind;

/// `value` is a number or, for a dtype that is not one, whatever NumPy can convert to it.
void fill(const Array& array, nb::handle value, const std::optional<Stream>& stream);

nb::object to_new_ndarray(const Array& array, const std::optional<Stream>& stream);

}  // namespace headrace::python
