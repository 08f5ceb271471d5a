// Takes over a producer's C structs and feeds them to an Uploader.
#include <cerrno>
#include <system_error>

#include "arrow/malformed.hpp"
#include "arrow/schema.hpp"
#include "arrow/uploader.hpp"
#include "base/embedding.hpp"

namespace headrace::arrow {

using namespace detail;

namespace {

// Calls get_schema or get_next. The producer may wait for threads that need the interpreter's lock.
template <class Struct>
Owned<Struct> pull(Owned<ArrowArrayStream>& stream, int (*get)(ArrowArrayStream*, Struct*)) {
  Struct result{};
  const int code = [&] {
    const Unlocked unlocked;
    return get(stream.get(), &result);
  }();
  if (code == 0) return Owned(&result);
  const char* reason = stream->get_last_error(stream.get());
  const std::string message =
      concat("Cannot upload the Arrow stream, since its producer failed: ",
             reason != nullptr ? reason : std::generic_category().message(code));
  if (code == EINVAL) throw ValueError(message);
  if (code == ENOMEM) throw OutOfMemoryError(message);
  throw Error(message);
}

}  // namespace

std::variant<Column, Batch> to_device(ArrowSchema* schema, ArrowArray* array,
                                      const UploadOptions& options) {
  const Owned owned_schema(schema);
  Owned owned_array(array);
  FieldPtr field = import_field(*owned_schema);
  const bool is_batch = describes_batches(*field, options);
  if (!is_batch && options.columns) {
    throw TypeError(
        "Cannot choose columns from a single Arrow array. Leave columns= out, or pass a record "
        "batch or a table.");
  }
  Batch batch = Uploader(std::move(field), options, /*many=*/false).upload(std::move(owned_array));
  if (is_batch) return batch;
  return batch.columns().front();
}

Table to_device(ArrowArrayStream* stream, const UploadOptions& options) {
  Owned source(stream);
  if (source.released()) already_released("ArrowArrayStream");
  if (source->get_schema == nullptr || source->get_next == nullptr ||
      source->get_last_error == nullptr) {
    malformed({}, "its stream lacks a callback");
  }
  Uploader uploader(import_field(*pull(source, source->get_schema)), options, /*many=*/true);
  std::vector<Batch> batches;
  while (true) {
    Owned<ArrowArray> array = pull(source, source->get_next);
    if (array.released()) return {uploader.schema(), std::move(batches), uploader.device()};
    batches.push_back(uploader.upload(std::move(array)));
    if (embedding.check_interrupt != nullptr) embedding.check_interrupt();
  }
}

}  // namespace headrace::arrow
