#include "headrace/arrow.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "areas.hpp"
#include "convert.hpp"
#include "headrace/detail/text.hpp"

namespace headrace::python {

using namespace nb::literals;
using arrow::Batch;
using arrow::Column;
using arrow::HostArray;
using arrow::HostTable;
using arrow::Owned;
using arrow::Table;
using detail::concat;

namespace {

constexpr const char* capsule_name(const ArrowSchema* /*type*/) { return "arrow_schema"; }
constexpr const char* capsule_name(const ArrowArray* /*type*/) { return "arrow_array"; }
constexpr const char* capsule_name(const ArrowArrayStream* /*type*/) {
  return "arrow_array_stream";
}

template <class Struct>
Struct* from_capsule(nb::handle capsule) {
  const char* name = capsule_name(static_cast<Struct*>(nullptr));
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0)
    refuse_type("What an Arrow producer exports", concat("a capsule named '", name, "'").c_str(),
                capsule);
  return static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), name));
}

template <class Struct>
nb::capsule to_capsule(Owned<Struct> exported) {
  static_assert(std::is_standard_layout_v<Owned<Struct>>, "Its address must be the struct's.");
  const char* name = capsule_name(exported.get());
  return {new Owned<Struct>(std::move(exported)), name,
          [](void* owned) noexcept { delete static_cast<Owned<Struct>*>(owned); }};
}

std::optional<std::vector<std::string>> to_names(nb::handle columns) {
  if (columns.is_none()) return std::nullopt;
  if (nb::isinstance<nb::str>(columns) || !nb::isinstance<nb::iterable>(columns))
    refuse_type("columns", "a list of names", columns);
  std::vector<std::string> names;
  for (const nb::handle name : columns) names.push_back(to_text(name, "A name in columns"));
  return names;
}

// Arrays and series have a type and no columns; DuckDB's relations have both. The class is asked,
// since a data frame shows its columns as attributes.
bool is_column(nb::handle source) {
  const auto has = [source](const char* name) { return nb::hasattr(source.type(), name); };
  return (has("type") || has("dtype")) && !has("columns");
}

nb::object upload(nb::handle source, nb::handle columns, nb::handle device, nb::handle stream) {
  const Placement where = to_placement(device, stream);
  const arrow::UploadOptions options{where.device, where.stream, to_names(columns),
                                     is_column(source)};
  if (const nb::object method = attribute(source, "__arrow_c_array__")) {
    const nb::object pair = method();
    if (!nb::isinstance<nb::tuple>(pair) || nb::len(pair) != 2)
      refuse_type("The result of __arrow_c_array__", "a pair of capsules", pair);
    return nb::cast(arrow::to_device(from_capsule<ArrowSchema>(pair[0]),
                                     from_capsule<ArrowArray>(pair[1]), options));
  }
  if (const nb::object method = attribute(source, "__arrow_c_stream__")) {
    const nb::object capsule = method();
    return nb::cast(arrow::to_device(from_capsule<ArrowArrayStream>(capsule), options));
  }
  throw TypeError(concat("Cannot upload a ", type_text(source),
                         " as Arrow data: it has neither __arrow_c_array__ nor __arrow_c_stream__. "
                         "Convert it with pyarrow.array() or pyarrow.table(), or give a file's "
                         "path to headrace.arrow.read()."));
}

std::string counted(std::int64_t count, const char* one, const char* several) {
  return concat(count, " ", count == 1 ? one : several);
}

std::string columns_text(const arrow::Field& schema) {
  constexpr std::size_t most = 8;
  const std::size_t count = schema.children.size();
  std::vector<std::string> items;
  for (std::size_t i = 0; i < std::min(count, most); ++i)
    items.push_back(concat(schema.children[i]->name, ": ", schema.children[i]->type_name()));
  if (count > most) items.push_back(concat("and ", count - most, " more"));
  return concat("(", detail::join(items), ")");
}

// `from_host` names the function of pyarrow that takes the download.
template <class T>
nb::class_<T> bind_on_device(nb::module_& m, const char* name, const char* from_host,
                             const char* doc) {
  const auto to_host = [](const T& self, nb::handle stream) {
    return self.to_host(to_stream(stream, self.device()));
  };
  const auto to_pyarrow = [from_host, to_host](const T& self, nb::handle stream) {
    const nb::object pyarrow =
        nb::module_::import_("headrace.arrow._extra").attr("import_pyarrow")("to_pyarrow()");
    return pyarrow.attr(from_host)(to_host(self, stream));
  };
  return nb::class_<T>(m, name, nb::is_final(), nb::is_weak_referenceable(), doc)
      .def_prop_ro("device", &T::device)
      .def("to_host", to_host, nb::kw_only(), "stream"_a = nb::none(),
           "Downloads it, for any consumer of Arrow's capsules.")
      .def("to_pyarrow", to_pyarrow, nb::kw_only(), "stream"_a = nb::none(),
           "Downloads it as pyarrow's own kind of object.");
}

void bind_column(nb::module_& m) {
  bind_on_device<Column>(m, "Column", "array", "An Arrow array on a device.")
      .def_prop_ro("name", [](const Column& self) { return self.field()->name; })
      .def_prop_ro("type_name", [](const Column& self) { return self.field()->type_name(); })
      .def_prop_ro("null_count", &Column::null_count)
      .def_prop_ro("bit_offset", &Column::bit_offset, "The bit of row 0 in the bitmaps.")
      .def_prop_ro("validity", &Column::validity,
                   "A uint8 bitmap, lowest bit first, in which a null is 0; None without nulls.")
      .def_prop_ro("values", &Column::values,
                   "The numbers, a dictionary's indices, the bitmap of bools, or strings' bytes.")
      .def_prop_ro("offsets", &Column::offsets, "Where each string starts, and the last one ends.")
      .def_prop_ro("buffers", &Column::buffers, "The same arrays, in Arrow's order.")
      .def_prop_ro("children", [](const Column& self) { return self.children(); })
      .def_prop_ro("dictionary", [](const Column& self) { return self.dictionary(); })
      .def("__len__", &Column::size)
      .def("__repr__", [](const Column& self) {
        const arrow::Field& field = *self.field();
        return concat("<Column ", field.name.empty() ? "" : concat("'", field.name, "' "), "of ",
                      field.type_name(), " on ", self.device().name(), ": ",
                      counted(self.size(), "row", "rows"), ", ",
                      counted(self.null_count(), "null", "nulls"), ">");
      });
}

Column column_of(const Batch& batch, nb::handle key) {
  if (nb::isinstance<nb::str>(key)) return batch[to_text(key, "A column's name")];
  if (PyIndex_Check(key.ptr()) == 0) refuse_type("A Batch's index", "a name or an integer", key);
  return batch[to_integer(key, "A column's index")];
}

void bind_tables(nb::module_& m) {
  bind_on_device<Batch>(m, "Batch", "record_batch", "Named columns of one length, on a device.")
      .def_prop_ro("num_rows", &Batch::num_rows)
      .def_prop_ro("column_names", &Batch::column_names)
      .def_prop_ro("columns", [](const Batch& self) { return self.columns(); })
      .def("__getitem__", column_of, "key"_a.none())
      .def("__contains__",
           [](const Batch& self, const std::string& name) {
             return std::ranges::count(self.column_names(), name) != 0;
           })
      .def("__repr__", [](const Batch& self) {
        return concat("<Batch on ", self.device().name(), ": ",
                      counted(self.num_rows(), "row", "rows"), " of ", columns_text(*self.schema()),
                      ">");
      });
  bind_on_device<Table>(m, "Table", "table", "Batches with one schema, on a device.")
      .def_prop_ro("num_rows", &Table::num_rows)
      .def_prop_ro("column_names", &Table::column_names)
      .def_prop_ro("batches", [](const Table& self) { return self.batches(); })
      .def("__repr__", [](const Table& self) {
        return concat("<Table on ", self.device().name(), ": ",
                      counted(self.num_rows(), "row", "rows"), " in ",
                      counted(std::ssize(self.batches()), "batch", "batches"), " of ",
                      columns_text(*self.schema()), ">");
      });
}

// The protocol lets a producer ignore `requested_schema`; the consumer then casts.
template <class T>
nb::class_<T> bind_on_host(nb::module_& m, const char* name, const char* doc) {
  return nb::class_<T>(m, name, nb::is_final(), doc)
      .def("__arrow_c_schema__", [](const T& self) { return to_capsule(self.export_schema()); })
      .def(
          "__arrow_c_stream__",
          [](const T& self, nb::handle) { return to_capsule(self.export_stream()); },
          "requested_schema"_a = nb::none());
}

void bind_missing_column(nb::module_& m) {
  const nb::exception<arrow::MissingColumnError> type(
      m, "MissingColumnError",
      nb::make_tuple(nb::handle(PyExc_KeyError), nb::handle(PyExc_ValueError)));
  type.attr("__doc__") = "No column has that name. It is both a KeyError and a ValueError.";
  // KeyError's own would put the message in quotes.
  type.attr("__str__") = nb::handle(PyExc_BaseException).attr("__str__");
}

}  // namespace

void bind_arrow(nb::module_& m) {
  bind_missing_column(m);
  bind_on_host<HostTable>(m, "HostTable", "A table that was downloaded.");
  bind_on_host<HostArray>(m, "HostArray", "A column or a batch that was downloaded.")
      .def(
          "__arrow_c_array__",
          [](const HostArray& self, nb::handle) {
            return nb::make_tuple(to_capsule(self.export_schema()),
                                  to_capsule(self.export_array()));
          },
          "requested_schema"_a = nb::none());
  bind_column(m);
  bind_tables(m);
  m.def("_upload_arrow", upload, "obj"_a.none(), "columns"_a.none(), "device"_a.none(),
        "stream"_a.none());
  m.def("_find_columns", [](const std::vector<std::string>& names, nb::handle columns) {
    return arrow::find_columns(names, to_names(columns).value_or(names));
  });
}

}  // namespace headrace::python
