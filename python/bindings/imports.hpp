// Any library's array, as one of the two things that the core takes.
#pragma once

#include <nanobind/nanobind.h>

#include <variant>

#include "headrace/array.hpp"
#include "headrace/dlpack.hpp"
#include "numpy.hpp"

namespace headrace::python {

/// Nothing, for an object that is no array; a view of device memory; or host memory.
using Imported = std::variant<std::monostate, Array, HostData>;

/// `stream` is where the array will be used, if that is known; a producer may prepare for it.
Imported import_array(nb::handle object, nb::handle stream);
/// As import_array, and whatever else numpy.asarray takes becomes host memory of `dtype`.
Imported import_or_convert(nb::handle object, nb::handle stream, const std::optional<DType>& dtype,
                           bool exact = false);
/// Only through `__dlpack__`; nothing if the object lacks it.
Imported import_by_dlpack(nb::handle object, nb::handle stream);
/// A view even of host memory, which becomes the host device's.
Array view_by_dlpack(nb::handle object, nb::handle stream);

/// What keeps an array alive and knows its stream: for a PyObject that has DLPack's exchange table,
/// and for one that has `__cuda_array_interface__`.
std::shared_ptr<ForeignOwner> tensor_owner(void* object, const Device& device);
std::shared_ptr<ForeignOwner> interface_owner(void* object, const Device& device);

HostView host_view_of(const dl::Tensor& tensor, bool read_only);

}  // namespace headrace::python
