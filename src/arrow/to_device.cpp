// Takes over a producer's C structs and feeds them to an Importer.
#include "arrow/importer.hpp"
#include "base/embedding.hpp"
#include "headrace/arrow_reader.hpp"

namespace headrace::arrow {

using namespace detail;

namespace {

// Batches go up together until they come to this, since each transfer starts and ends with part of
// the engine idle. It also bounds how much of a stream is held on the host.
constexpr std::size_t group_bytes = 512 << 20;

[[noreturn]] void refuse_columns_of_array() {
  throw TypeError(
      "Cannot choose columns from a single Arrow array. Leave columns= out, or pass a record "
      "batch or a table.");
}

bool may_have_null_rows(const ArrowArray& array) {
  return array.release != nullptr && array.null_count != 0 && array.n_buffers > 0 &&
         array.buffers != nullptr && array.buffers[0] != nullptr;
}

}  // namespace

std::variant<Column, Batch> to_device(ArrowSchema* schema, ArrowDeviceArray* array,
                                      const UploadOptions& options) {
  const Owned owned_schema(schema);
  Owned owned_array(array);
  FieldPtr field = import_field(*owned_schema);
  UploadOptions settled = options;
  settled.struct_is_column |= !options.columns && may_have_null_rows(owned_array->array);
  const bool is_batch = describes_batches(*field, settled);
  if (!is_batch && options.columns) refuse_columns_of_array();
  Importer importer(std::move(field), settled, /*many=*/false);
  Batch batch = importer.add(std::make_shared<Owned<ArrowDeviceArray>>(std::move(owned_array)));
  importer.flush();
  if (is_batch) return batch;
  return batch.columns().front();
}

std::variant<Column, Batch> to_device(ArrowSchema* schema, ArrowArray* array,
                                      const UploadOptions& options) {
  return to_device(schema, on_cpu(Owned(array)).get(), options);
}

Table to_device(Producer& producer, const UploadOptions& options) {
  Importer importer(producer.schema(), options, /*many=*/true);
  std::vector<Batch> batches;
  while (true) {
    Owned<ArrowDeviceArray> array = producer.next();
    if (array.released()) break;
    batches.push_back(importer.add(std::make_shared<Owned<ArrowDeviceArray>>(std::move(array))));
    if (importer.pending_bytes() >= group_bytes) importer.flush();
    if (embedding.check_interrupt != nullptr) embedding.check_interrupt();
  }
  importer.flush();
  return {importer.schema(), std::move(batches), importer.device()};
}

Table to_device(ArrowArrayStream* stream, const UploadOptions& options) {
  return to_device(*producer_of(stream), options);
}

Table to_device(ArrowDeviceArrayStream* stream, const UploadOptions& options) {
  return to_device(*producer_of(stream), options);
}

Data to_device(const Data& data, const UploadOptions& options) {
  const auto place = [&](const auto& each) -> Data {
    return each.to(
        options.device.value_or(options.stream ? options.stream->device() : each.device()),
        options.stream);
  };
  if (!options.columns) return std::visit(place, data);
  if (const auto* rows = std::get_if<Batch>(&data)) return place(rows->select(*options.columns));
  if (const auto* all = std::get_if<Table>(&data)) return place(all->select(*options.columns));
  refuse_columns_of_array();
}

}  // namespace headrace::arrow
