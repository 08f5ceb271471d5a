#include "numpy.hpp"

#include <deque>

#include "convert.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"

namespace headrace::python {
namespace {

// The head of an ndarray, which NumPy's ABI has kept since 1.7. Reading it needs no header at build
// time, and serves the dtypes that the buffer protocol does not.
struct NdarrayHead {
  PyObject base;
  std::byte* data;
  int ndim;
  Py_ssize_t* shape;
  Py_ssize_t* strides;
  PyObject* owner;
  PyObject* dtype;
  int flags;
};
constexpr int writeable_flag = 0x400;

struct DtypeFacts {
  DType dtype;
  std::uint32_t swapped_unit = 0;
  bool swapped_fields = false;  // A record whose fields NumPy must put in native order.
};

// All of this is guarded by the GIL, and its references are kept for ever.
struct {
  nb::handle module;
  nb::handle empty;
  PyTypeObject* ndarray = nullptr;
  PyTypeObject* generic = nullptr;
  nb::handle fact_index;  // A dict from whatever was once given as a dtype.
  std::deque<DtypeFacts> facts;
  std::deque<std::pair<DType, nb::handle>> dtypes;
} known;

bool numpy_loaded() {
  if (known.module.is_valid()) return true;
  if (PyDict_GetItemString(PyImport_GetModuleDict(), "numpy") == nullptr) return false;
  try {
    return numpy().is_valid();
  } catch (const nb::python_error&) {
    return false;  // It is blocked, or still being imported.
  }
}

nb::object python_dtypes(const char* function) {
  return nb::module_::import_("headrace._dtypes").attr(function);
}

DtypeFacts learn(nb::handle spelling) {
  const nb::object told = python_dtypes("describe")(spelling);
  const std::string name = to_text(told.attr("name"), "name");
  const DType dtype =
      DType::named(name).value_or(DType::opaque(name, nb::cast<std::uint32_t>(told.attr("size"))));
  return {dtype, nb::cast<std::uint32_t>(told.attr("swapped_unit")),
          nb::cast<bool>(told.attr("swapped_fields"))};
}

DtypeFacts facts_of(nb::handle spelling) {
  if (!known.fact_index.is_valid()) known.fact_index = nb::dict().release();
  if (PyObject* index = PyDict_GetItemWithError(known.fact_index.ptr(), spelling.ptr())) {
    return known.facts[PyLong_AsSize_t(index)];
  }
  const bool hashable = PyErr_Occurred() == nullptr;
  PyErr_Clear();
  const DtypeFacts facts = learn(spelling);
  // A record's dtype is not remembered, since its fields can be renamed in place.
  if (hashable && facts.dtype.name().find_first_of("[{", 0) != 0) {
    known.facts.push_back(facts);
    known.fact_index[spelling] = known.facts.size() - 1;
  }
  return facts;
}

Scalar integer_of(nb::handle object) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) {
    if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    return value;
  }
  const nb::object integer = checked(PyNumber_Index(object.ptr()));
  const unsigned long long large = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  const double nearest = PyLong_AsDouble(integer.ptr());
  if (PyErr_Occurred() == nullptr) return Scalar::huge_integer(nearest);
  PyErr_Clear();
  return Scalar::huge_integer(overflow * HUGE_VAL);
}

Scalar real_of(nb::handle object) {
  const double value = PyFloat_AsDouble(object.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

Scalar complex_of(nb::handle object) {
  const Py_complex value = PyComplex_AsCComplex(object.ptr());
  if (value.real == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return std::complex(value.real, value.imag);
}

std::optional<Argument::Number> numpy_number(nb::handle scalar) {
  const DType dtype = facts_of(scalar.attr("dtype")).dtype;
  // A number's value lies right behind the object's head.
  const std::span bytes(reinterpret_cast<const std::byte*>(scalar.ptr() + 1), dtype.size());
  switch (dtype.kind()) {
    case DType::Kind::boolean:
      return {{bytes[0] != std::byte{0}, bytes}};
    case DType::Kind::floating:
    case DType::Kind::bfloat:
      return {{real_of(scalar), bytes}};
    case DType::Kind::complex:
      return {{complex_of(scalar), bytes}};
    case DType::Kind::opaque:
      if (nb::isinstance(scalar, numpy().attr("floating"))) return {{real_of(scalar)}};
      return std::nullopt;
    default:
      return {{integer_of(scalar), bytes}};
  }
}

}  // namespace

nb::handle numpy() {
  if (!known.module.is_valid()) {
    nb::object module = nb::module_::import_("numpy");
    known.empty = nb::object(module.attr("empty")).release();
    known.ndarray = reinterpret_cast<PyTypeObject*>(module.attr("ndarray").ptr());
    known.generic = reinterpret_cast<PyTypeObject*>(module.attr("generic").ptr());
    known.module = module.release();
  }
  return known.module;
}

bool is_ndarray(nb::handle object) {
  return numpy_loaded() && PyObject_TypeCheck(object.ptr(), known.ndarray) != 0;
}

bool is_numpy_scalar(nb::handle object) {
  return numpy_loaded() && PyObject_TypeCheck(object.ptr(), known.generic) != 0;
}

DType to_dtype(nb::handle object) {
  if (PyUnicode_Check(object.ptr())) {
    Py_ssize_t size = 0;
    const char* name = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
    if (name == nullptr) throw nb::python_error();
    if (const auto number = DType::named({name, static_cast<std::size_t>(size)})) return *number;
  }
  return facts_of(object).dtype;
}

nb::handle to_numpy_dtype(const DType& dtype) {
  for (const auto& [ours, theirs] : known.dtypes) {
    if (ours == dtype) return theirs;
  }
  nb::object made = python_dtypes("from_name")(dtype.name().c_str(), dtype.size());
  return known.dtypes.emplace_back(dtype, made.release()).second;
}

HostData view_ndarray(nb::handle array) {
  if (Py_TYPE(array.ptr()) != known.ndarray && nb::hasattr(array, "filled") &&
      nb::hasattr(array, "mask")) {
    throw TypeError("A masked array would lose its mask. Pass its .filled(value), or its .data.");
  }
  const auto& head = *reinterpret_cast<const NdarrayHead*>(array.ptr());
  const DtypeFacts facts = facts_of(head.dtype);
  if (facts.swapped_fields) {
    HostData copy = view_ndarray(array.attr("astype")(to_numpy_dtype(facts.dtype)));
    copy.view.read_only = (head.flags & writeable_flag) == 0;
    copy.original = nb::borrow(array);
    return copy;
  }
  return {{head.data, facts.dtype,
           Layout(Dims(head.shape, head.shape + head.ndim),
                  Dims(head.strides, head.strides + head.ndim), facts.dtype.size()),
           (head.flags & writeable_flag) == 0, facts.swapped_unit},
          nb::borrow(array)};
}

void HostData::write_back() const {
  if (original.is_valid() && !view.read_only) numpy().attr("copyto")(original, owner);
}

nb::object empty_ndarray(DimsView shape, const DType& dtype) {
  numpy();
  return known.empty(to_tuple(shape), to_numpy_dtype(dtype));
}

std::byte* ndarray_data(nb::handle array) {
  return reinterpret_cast<const NdarrayHead*>(array.ptr())->data;
}

nb::object convert_on_host(nb::handle values, const std::optional<DType>& dtype, bool exact) {
  numpy();
  return python_dtypes("convert")(values, dtype ? to_numpy_dtype(*dtype) : nb::handle(Py_None),
                                  exact);
}

std::optional<Argument::Number> to_number(nb::handle object) {
  PyObject* raw = object.ptr();
  if (PyFloat_CheckExact(raw)) return {{PyFloat_AS_DOUBLE(raw)}};
  if (PyBool_Check(raw)) return {{raw == Py_True}};
  if (PyLong_Check(raw)) return {{integer_of(object)}};
  if (is_numpy_scalar(object)) {
    if (PyUnicode_Check(raw) || PyBytes_Check(raw)) return std::nullopt;
    return numpy_number(object);
  }
  if (PyComplex_Check(raw)) return {{complex_of(object)}};
  if (PyNumber_Check(raw) == 0) return std::nullopt;
  const nb::object numbers = nb::module_::import_("numbers");
  if (nb::isinstance(object, numbers.attr("Integral"))) return {{integer_of(object)}};
  if (nb::isinstance(object, numbers.attr("Number"))) return {{real_of(object)}};
  return std::nullopt;
}

}  // namespace headrace::python
