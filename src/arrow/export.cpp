#include "arrow/export.hpp"

#include <cerrno>
#include <new>

#include "arrow/family.hpp"
#include "arrow/schema.hpp"
#include "headrace/arrow_host.hpp"

namespace headrace::detail {
namespace {

struct ExportedArray {
  std::vector<std::shared_ptr<const void>> owners;
  std::vector<const void*> addresses;
  Family<ArrowArray> family;
};

struct ExportedStream {
  arrow::FieldPtr schema;
  std::vector<arrow::HostArray> batches;
  std::size_t next = 0;
};

// Running out of memory is the only way in which an export can fail.
template <class Struct, class Make>
int answer(ArrowArrayStream* stream, Struct* out, Make make) {
  try {
    arrow::Owned<Struct> made = make(*static_cast<ExportedStream*>(stream->private_data));
    *out = std::exchange(*made.get(), Struct{});
    return 0;
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
}

int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
  return answer(stream, out, [](const ExportedStream& self) { return export_field(self.schema); });
}

int get_next(ArrowArrayStream* stream, ArrowArray* out) {
  return answer(stream, out, [](ExportedStream& self) {
    return self.next < self.batches.size() ? self.batches[self.next++].export_array()
                                           : arrow::Owned<ArrowArray>();
  });
}

const char* get_last_error(ArrowArrayStream* /*stream*/) { return nullptr; }

}  // namespace

arrow::Owned<ArrowArray> export_node(const ExportNode& node) {
  auto kept = std::make_unique<ExportedArray>(ExportedArray{node.buffers});
  for (const auto& buffer : node.buffers) kept->addresses.push_back(buffer.get());
  for (const auto& child : node.children) kept->family.children.push_back(export_node(*child));
  if (node.dictionary != nullptr) kept->family.dictionary = export_node(*node.dictionary);

  // Consumers may refuse a null list even if it has no entries.
  kept->addresses.push_back(nullptr);
  ArrowArray array{.length = node.length,
                   .null_count = node.null_count,
                   .offset = node.offset,
                   .n_buffers = std::ssize(node.buffers),
                   .buffers = kept->addresses.data(),
                   .release = release_private<ExportedArray>};
  kept->family.attach_to(array);
  array.private_data = kept.release();
  return arrow::Owned(&array);
}

}  // namespace headrace::detail

namespace headrace::arrow {

using namespace detail;

Owned<ArrowSchema> HostArray::export_schema() const { return export_field(field_); }

Owned<ArrowArray> HostArray::export_array() const { return export_node(*node_); }

Owned<ArrowArrayStream> HostArray::export_stream() const {
  return HostTable(field_, {*this}).export_stream();
}

Owned<ArrowSchema> HostTable::export_schema() const { return export_field(schema_); }

Owned<ArrowArrayStream> HostTable::export_stream() const {
  ArrowArrayStream stream{get_schema, get_next, get_last_error, release_private<ExportedStream>,
                          new ExportedStream{schema_, batches_}};
  return Owned(&stream);
}

}  // namespace headrace::arrow
