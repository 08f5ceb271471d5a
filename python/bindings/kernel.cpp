#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "areas.hpp"
#include "convert.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "headrace/module.hpp"
#include "launch.hpp"

namespace headrace::python {

using namespace nb::literals;
using detail::concat;

namespace {

std::vector<std::string> to_texts(nb::handle object, const char* what) {
  std::vector<std::string> texts;
  if (object.is_none()) return texts;
  if (PyUnicode_Check(object.ptr()))
    refuse_type(what, "a tuple of strings, such as ('one',)", object);
  for (const nb::handle each : object)
    texts.push_back(to_text(each, concat("Each of ", what).c_str()));
  return texts;
}

nb::tuple as_tuple(const std::vector<std::string>& texts) { return nb::tuple(nb::cast(texts)); }

nb::object decoded(const std::string& text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

Module make_module(nb::handle code, nb::handle path, nb::handle options,
                   nb::handle name_expressions, nb::handle language, bool strict) {
  if (code.is_none() == path.is_none()) throw TypeError("Give exactly one of code= and path=.");
  ModuleSource source =
      code.is_none() ? read_source(to_path(path)) : ModuleSource{to_text(code, "code")};
  source.language = to_text(language, "language");
  source.options = to_texts(options, "options");
  source.name_expressions = to_texts(name_expressions, "name_expressions");
  source.strict = strict;
  return Module(std::move(source));
}

void write_log(const std::string& log, nb::handle stream) {
  if (!stream.is_none() && !log.empty()) stream.attr("write")(decoded(log));
}

}  // namespace

void bind_kernels(nb::module_& m) {
  const auto options = "options"_a = nb::tuple();
  const auto language = "language"_a = "cuda";
  const auto strict = "strict"_a = true;
  const auto log_stream = "log_stream"_a = nb::none();
  const auto device = "device"_a = nb::none();

  static PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_kernel)}, {0, nullptr}};
  nb::class_<Kernel>(
      m, "RawKernel", nb::type_slots(slots), nb::is_weak_referenceable(),
      "A kernel, compiled for each device at first use. Launch it with\n"
      "kernel(grid, block, args, *, shared_mem=0, stream=None, cluster=None, cooperative=False).")
      .def(
          "__init__",
          [](Kernel* self, nb::handle code, nb::handle name, nb::handle opts, nb::handle lang,
             bool checks) {
            new (self) Kernel(make_module(code, nb::none(), opts, nb::none(), lang, checks),
                              to_text(name, "name"));
          },
          "code"_a, "name"_a, options, nb::kw_only(), language, strict)
      .def_prop_ro("name", &Kernel::name)
      .def_prop_ro("code", [](const Kernel& self) { return decoded(self.module().source().code); })
      .def_prop_ro("options",
                   [](const Kernel& self) { return as_tuple(self.module().source().options); })
      .def_prop_ro(
          "signature", [](const Kernel& self) { return as_tuple(self.signature()); },
          "The parameters' types, as compiled for the current device.")
      .def_prop_ro(
          "attributes", [](const Kernel& self) { return self.attributes(); },
          "Registers, memory and the largest block, on the current device.")
      .def(
          "compile",
          [](const Kernel& self, nb::handle log, nb::handle on) {
            write_log(self.module().compile(to_device(on)), log);
            self.compile(to_device(on));
          },
          log_stream, nb::kw_only(), device,
          "Compiles and loads it now, and writes any warnings to `log_stream`.")
      .def("__repr__", [](const Kernel& self) { return concat("<RawKernel ", self.name(), ">"); });

  nb::class_<Module>(m, "RawModule", nb::is_weak_referenceable(),
                     "CUDA C++ source, compiled for each device at first use.")
      .def(
          "__init__",
          [](Module* self, nb::handle code, nb::handle path, nb::handle opts, nb::handle names,
             nb::handle lang, bool checks) {
            new (self) Module(make_module(code, path, opts, names, lang, checks));
          },
          nb::kw_only(), "code"_a = nb::none(), "path"_a = nb::none(), options,
          "name_expressions"_a = nb::none(), language, strict)
      .def_prop_ro("code", [](const Module& self) { return decoded(self.source().code); })
      .def_prop_ro("options", [](const Module& self) { return as_tuple(self.source().options); })
      .def_prop_ro(
          "kernels", [](const Module& self) { return self.kernels(); },
          "The kernels' names. Compiles.")
      .def(
          "get_function",
          [](const Module& self, nb::handle name) {
            return self.get_function(to_text(name, "name"));
          },
          "name"_a, "The kernel of that name, such as 'saxpy' or 'scale<float, 4>'. Compiles.")
      .def(
          "compile",
          [](const Module& self, nb::handle log, nb::handle on) {
            write_log(self.compile(to_device(on)), log);
          },
          log_stream, nb::kw_only(), device,
          "Compiles it now, and writes any warnings to `log_stream`.")
      .def("__repr__", [](const Module& self) {
        return decoded(concat("<RawModule ", self.source().file_name, ">"));
      });
}

}  // namespace headrace::python
