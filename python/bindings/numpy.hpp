// NumPy's arrays, dtypes and scalars. It is imported only when a result needs it.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "headrace/argument.hpp"
#include "headrace/host_view.hpp"

namespace headrace::python {

namespace nb = nanobind;

nb::handle numpy();

/// These two import nothing: without NumPy, no object is one of its own.
bool is_ndarray(nb::handle object);
bool is_numpy_scalar(nb::handle object);

/// Anything that numpy.dtype takes, and "bfloat16". The result is in native byte order.
DType to_dtype(nb::handle object);
nb::handle to_numpy_dtype(const DType& dtype);

/// Host memory, and what keeps it alive.
struct HostData {
  /// Call it after writing to the view.
  void write_back() const;

  HostView view;
  nb::object owner;
  /// If set, the view is of a copy of this array, whose records are not in native byte order.
  nb::object original = {};
};

HostData view_ndarray(nb::handle array);
nb::object empty_ndarray(DimsView shape, const DType& dtype);
std::byte* ndarray_data(nb::handle array);
/// An ndarray of whatever numpy.asarray takes. With `exact`, an integer must not change its value.
nb::object convert_on_host(nb::handle values, const std::optional<DType>& dtype,
                           bool exact = false);

/// Empty if the object is not a number. The result may point into it.
std::optional<Argument::Number> to_number(nb::handle object);

}  // namespace headrace::python
