#include "headrace/trace.hpp"

#include <nanobind/stl/string.h>

#include "areas.hpp"
#include "convert.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"

namespace headrace::python {

using namespace nb::literals;

namespace {

struct TraceBlock {
  nb::object path;
  std::unique_ptr<Trace> open;
};

void end_process_trace() {
  // The exception that ended the program, if one did.
  if (PySys_GetObject("last_type") == PyExc_KeyboardInterrupt) return abandon_process_trace();
  finish_process_trace();
}

}  // namespace

void bind_trace(nb::module_& m) {
  nb::class_<TraceBlock>(
      m, "trace", nb::is_final(),
      "`with trace(path):` writes a timeline of launches, copies, waits and memory, on every "
      "thread and device, that Perfetto opens. The block's end waits for its work.")
      .def(
          "__init__",
          [](TraceBlock* self, nb::handle path) {
            new (self) TraceBlock{checked(PyUnicode_DecodeFSDefault(to_path(path).c_str()))};
          },
          "path"_a.none())
      .def_ro("path", &TraceBlock::path, "The file that is written.")
      .def("__enter__",
           [](nb::pointer_and_handle<TraceBlock> self) {
             if (self.p->open != nullptr) throw Error("This trace is already open.");
             self.p->open = std::make_unique<Trace>(to_path(self.p->path));
             return nb::borrow(self.h);
           })
      .def(
          "__exit__",
          [](TraceBlock& self, nb::handle type, nb::handle, nb::handle) {
            const std::unique_ptr<Trace> open = std::move(self.open);
            if (open == nullptr) throw Error("This trace was never entered.");
            // Someone who interrupts a stuck program does not want it to wait again.
            if (!type.is(nb::handle(PyExc_KeyboardInterrupt))) open->finish();
          },
          "type"_a.none(), "value"_a.none(), "traceback"_a.none())
      .def("__repr__", [](const TraceBlock& self) {
        return nb::str("<trace to {!r}, {}>").format(self.path, self.open ? "open" : "closed");
      });
  // While callbacks can still run.
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(end_process_trace));
}

}  // namespace headrace::python
