#include "errors.hpp"

#include <cstring>
#include <string>
#include <system_error>

#include "areas.hpp"
#include "headrace/error.hpp"

namespace headrace::python {
namespace {

// The module owns these.
struct {
  PyObject* base;
  PyObject* out_of_memory;
  PyObject* compile;
  PyObject* device;
  PyObject* unsupported;
  PyObject* plugin;
  PyObject* share;
} types;

// A compiler's log or a path may hold bytes that are not UTF-8.
nb::object decoded(const char* text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "replace"));
}

void set(PyObject* type, const std::exception& error) {
  PyErr_SetObject(type, decoded(error.what()).ptr());
}

// Passes on what is not Headrace's own.
void translate(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const CompileError& error) {
    const nb::object value = nb::handle(types.compile)(decoded(error.what()));
    value.attr("log") = decoded(error.log().c_str());
    PyErr_SetObject(types.compile, value.ptr());
  } catch (const OutOfMemoryError& error) {
    set(types.out_of_memory, error);
  } catch (const DeviceError& error) {
    set(types.device, error);
  } catch (const UnsupportedError& error) {
    set(types.unsupported, error);
  } catch (const PluginError& error) {
    set(types.plugin, error);
  } catch (const ShareError& error) {
    set(types.share, error);
  } catch (const Error& error) {
    set(types.base, error);
  } catch (const TypeError& error) {
    set(PyExc_TypeError, error);
  } catch (const ValueError& error) {
    set(PyExc_ValueError, error);
  } catch (const OverflowError& error) {
    set(PyExc_OverflowError, error);
  } catch (const IndexError& error) {
    set(PyExc_IndexError, error);
  } catch (const std::system_error& error) {
    PyErr_SetObject(PyExc_OSError,
                    nb::make_tuple(error.code().value(), decoded(error.what())).ptr());
  }
}

PyObject* define(nb::module_& m, const char* name, nb::handle bases, const char* doc) {
  const nb::object type = nb::steal(PyErr_NewExceptionWithDoc(
      (std::string("headrace.") + name).c_str(), doc, bases.ptr(), nullptr));
  m.attr(name) = type;
  return type.ptr();
}

}  // namespace

void set_python_error(const std::exception_ptr& thrown) noexcept {
  try {
    translate(thrown);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    set(PyExc_RuntimeError, error);
  }
}

void bind_errors(nb::module_& m) {
  types.base = define(m, "Error", PyExc_RuntimeError, "A failure that is not a bad argument.");
  types.out_of_memory = define(
      m, "OutOfMemoryError", nb::make_tuple(nb::handle(types.base), nb::handle(PyExc_MemoryError)),
      "A device has too little memory for a request.");
  types.compile =
      define(m, "CompileError", types.base, "Source code did not compile; `log` says why.");
  nb::handle(types.compile).attr("log") = "";
  types.device = define(m, "DeviceError", types.base, "A device or its driver failed.");
  types.unsupported =
      define(m, "UnsupportedError", types.base, "This device or installation cannot do that.");
  types.plugin = define(m, "PluginError", types.base, "A plug-in was refused.");
  types.share =
      define(m, "ShareError", types.base, "Memory could not be shared with another process.");
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void*) { translate(thrown); });
}

}  // namespace headrace::python
