#include "areas.hpp"
#include "array.hpp"
#include "convert.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "headrace/scope.hpp"
#include "imports.hpp"

namespace headrace::python {

using namespace nb::literals;

namespace {

DType dtype_or_default(nb::handle dtype) {
  return dtype.is_none() ? DType::of<double>() : to_dtype(dtype);
}

Array make_full(nb::handle shape, nb::handle value, nb::handle dtype, nb::handle device,
                nb::handle stream, nb::handle memory) {
  const Placement where = to_placement(device, stream, memory);
  const DType type = dtype.is_none() ? view_ndarray(convert_on_host(value, std::nullopt)).view.dtype
                                     : to_dtype(dtype);
  Array array = empty(to_dims(shape, "shape"), type, where);
  fill(array, value, where.stream);
  return array;
}

void refuse_copy(nb::handle copy, const std::string& reason) {
  if (copy.is(nb::handle(Py_False))) throw ValueError("copy=False, but " + reason);
}

// Converts through NumPy, since the core has no arithmetic.
Array upload_as(const Array& array, const DType& dtype, const Placement& where) {
  return asarray(view_ndarray(convert_on_host(to_new_ndarray(array, std::nullopt), dtype)).view,
                 where);
}

Array from_host(nb::handle object, const HostData& data, const std::optional<DType>& dtype,
                const Placement& where) {
  if (!dtype || *dtype == data.view.dtype) return asarray(data.view, where);
  if (is_ndarray(data.owner))
    return asarray(view_ndarray(convert_on_host(data.owner, dtype)).view, where);
  return upload_as(view_by_dlpack(object, nb::none()), *dtype, where);
}

nb::object as_array(nb::handle object, nb::handle dtype, nb::handle device, nb::handle stream,
                    nb::handle copy, nb::handle memory) {
  if (!copy.is_none() && !PyBool_Check(copy.ptr()))
    refuse_type("copy", "True, False or None", copy);
  Placement where = to_placement(device, stream, memory);
  const std::optional<DType> type = dtype.is_none() ? std::nullopt : std::optional(to_dtype(dtype));
  const Imported found = import_or_convert(object, stream, type);
  if (const HostData* data = std::get_if<HostData>(&found)) {
    refuse_copy(
        copy,
        "host data is always copied. For a view on the host device, use headrace.from_dlpack().");
    return nb::cast(from_host(object, *data, type, where));
  }

  const auto& array = std::get<Array>(found);
  if (!where.device && !where.stream) where.device = array.device();
  const Device target = choose_stream(where.device, where.stream).device();
  if (memory.is_none() && target == array.device()) where.memory = array.memory();
  if (type && *type != array.dtype()) {
    refuse_copy(copy, detail::concat("converting ", array.dtype().name(), " to ", type->name(),
                                     " needs one."));
    return nb::cast(upload_as(array, *type, where));
  }
  if (target == array.device() && where.memory == array.memory() && !copy.is(nb::handle(Py_True))) {
    return instance<Array>(object) != nullptr ? nb::borrow(object) : nb::cast(array);
  }
  refuse_copy(copy, detail::concat("the array is in ", name_of(array.memory()), " memory on ",
                                   array.device().name(), "."));
  Array result = empty(array.shape(), array.dtype(), where);
  result.copy_from(array, where.stream);
  return nb::cast(std::move(result));
}

template <Array (*Make)(Dims, const DType&, const Placement&)>
Array make(nb::handle shape, nb::handle dtype, nb::handle device, nb::handle stream,
           nb::handle memory) {
  return Make(to_dims(shape, "shape"), dtype_or_default(dtype),
              to_placement(device, stream, memory));
}

}  // namespace

void bind_creation(nb::module_& m) {
  const auto dtype = "dtype"_a = nb::none();
  const auto device = "device"_a = nb::none();
  const auto stream = "stream"_a = nb::none();
  const auto memory = "memory"_a = nb::none();
  m.def("empty", make<empty>, "shape"_a.none(), dtype, nb::kw_only(), device, stream, memory,
        "A new array whose elements are not set. The default dtype is float64.");
  m.def("zeros", make<zeros>, "shape"_a.none(), dtype, nb::kw_only(), device, stream, memory,
        "A new array of zeros. The default dtype is float64.");
  m.def("full", make_full, "shape"_a.none(), "value"_a, dtype, nb::kw_only(), device, stream,
        memory, "A new array in which every element is `value`.");
  m.def("asarray", as_array, "obj"_a.none(), dtype, nb::kw_only(), device, stream,
        "copy"_a = nb::none(), memory,
        "Copies host data to a device, or views any library's array that is already on it.");
  m.def("from_dlpack", view_by_dlpack, "obj"_a.none(), nb::kw_only(), stream,
        "A view of any library's array. Host memory becomes an array of the host device.");
}

}  // namespace headrace::python
