#include "convert.hpp"

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "interpreter.hpp"

namespace headrace::python {

using detail::concat;

namespace {

// Invalid if the object is no other library's stream.
nb::object native_handle(nb::handle stream) {
  if (nb::object protocol = attribute(stream, "__cuda_stream__")) {
    if (PyCallable_Check(protocol.ptr()) != 0) protocol = protocol();
    if (!nb::isinstance<nb::tuple>(protocol) || nb::len(protocol) != 2 ||
        !protocol[0].equal(nb::int_(0))) {
      throw TypeError(concat(type_text(stream), ".__cuda_stream__ must give (0, handle), not ",
                             nb::repr(protocol).c_str(), "."));
    }
    return protocol[1];
  }
  for (const char* name : {"cuda_stream", "ptr"}) {
    if (nb::object handle = attribute(stream, name)) return handle;
  }
  // Numba's: a ctypes pointer, which is None for 0, or a driver object that int() takes.
  const nb::object handle = attribute(stream, "handle");
  if (!handle.is_valid() || !attribute(stream, "synchronize").is_valid()) return {};
  const nb::object value = nb::getattr(handle, "value", handle);
  return value.is_none() ? nb::int_(0) : nb::int_(value);
}

}  // namespace

void refuse_type(const char* what, const char* expected, nb::handle object) {
  throw TypeError(concat(what, " must be ", expected, ", not ", type_text(object), "."));
}

nb::object attribute(nb::handle object, const char* name) {
  PyObject* found = PyObject_GetAttrString(object.ptr(), name);
  if (found == nullptr) {
    if (PyErr_ExceptionMatches(PyExc_AttributeError) == 0) throw nb::python_error();
    PyErr_Clear();
  }
  return nb::steal(found);
}

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

std::int64_t to_any_integer(nb::handle object, const char* what) {
  if (!PyLong_Check(object.ptr()) && PyIndex_Check(object.ptr()) == 0)
    refuse_type(what, "an integer", object);
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow != 0) throw OverflowError(concat(what, " does not fit in 64 bits."));
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

std::uint64_t to_address(nb::handle object, const char* what) {
  if (PyBool_Check(object.ptr())) refuse_type(what, "an integer", object);
  const std::int64_t value = to_integer(object, what);
  if (value < 0) throw ValueError(concat(what, " cannot be negative: ", value, "."));
  return value;
}

std::string to_text(nb::handle object, const char* what) {
  if (!PyUnicode_Check(object.ptr())) refuse_type(what, "a str", object);
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

std::string to_path(nb::handle object) {
  PyObject* bytes = nullptr;
  if (PyUnicode_FSConverter(object.ptr(), &bytes) == 0) throw nb::python_error();
  return nb::steal<nb::bytes>(bytes).c_str();
}

Dims to_dims(nb::handle object, const char* what) {
  if (PySequence_Check(object.ptr()) == 0) return {to_integer(object, what)};
  if (PyUnicode_Check(object.ptr())) refuse_type(what, "an integer or a tuple of them", object);
  const nb::tuple items = nb::steal<nb::tuple>(checked(PySequence_Tuple(object.ptr())).release());
  Dims dims;
  dims.reserve(items.size());
  for (const nb::handle item : items) dims.push_back(to_integer(item, what));
  return dims;
}

nb::tuple to_tuple(DimsView dims) {
  nb::object tuple = checked(PyTuple_New(std::ssize(dims)));
  for (Py_ssize_t i = 0; i < std::ssize(dims); ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i, checked(PyLong_FromLongLong(dims[i])).release().ptr());
  }
  return nb::steal<nb::tuple>(tuple.release());
}

std::optional<Device> to_device(nb::handle object) {
  if (object.is_none()) return std::nullopt;
  if (const Device* device = instance<Device>(object)) return *device;
  if (!PyUnicode_Check(object.ptr()))
    refuse_type("device", "a Device or a name such as 'cuda:0'", object);
  return Device(to_text(object, "device"));
}

std::optional<Stream> to_stream(nb::handle object, const std::optional<Device>& device) {
  if (object.is_none()) return std::nullopt;
  if (const Stream* stream = instance<Stream>(object)) return *stream;
  if (PyLong_Check(object.ptr()))
    return Stream::from_native(to_address(object, "A stream's handle"), device);
  // Memory has a `ptr` too, and the driver would crash on it.
  const bool is_memory =
      attribute(object, "nbytes").is_valid() || attribute(object, "mem").is_valid();
  const nb::object handle = is_memory ? nb::object() : native_handle(object);
  if (!handle.is_valid())
    refuse_type("stream", "a Stream, another library's stream or its handle", object);
  return Stream::from_native(to_address(handle, "A stream's handle"), device,
                             keep(nb::borrow(object)));
}

Stream required_stream(nb::handle object, const std::optional<Device>& device, const char* what) {
  std::optional<Stream> stream = to_stream(object, device);
  if (!stream) refuse_type(what, "a stream", object);
  return std::move(*stream);
}

Placement to_placement(nb::handle device, nb::handle stream, nb::handle memory) {
  Placement where{to_device(device)};
  if (!stream.is_none()) where.stream = to_stream(stream, where.device);
  if (!memory.is_none()) where.memory = parse_memory_kind(to_text(memory, "memory"));
  return where;
}

}  // namespace headrace::python
