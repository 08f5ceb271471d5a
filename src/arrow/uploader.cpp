#include "arrow/uploader.hpp"

#include <algorithm>
#include <numeric>

#include "arrow/malformed.hpp"
#include "headrace/scope.hpp"

namespace headrace::detail {
namespace {

using arrow::Column;
using arrow::Field;
using arrow::FieldPtr;
using Kind = Storage::Kind;

std::size_t count_nulls(const SourceRows& rows) {
  if (rows.storage().kind == Kind::null) return rows.size();
  const BitRun validity = rows.validity();
  return validity.count - validity.count_ones();
}

void stage_validity(const SourceRows& rows, ColumnData& data, Packing& packing) {
  data.null_count = static_cast<std::int64_t>(count_nulls(rows));
  if (data.null_count == 0) return;
  const Segment bitmap = rows.storage().kind == Kind::null ? Segment(ZeroRun{(rows.size() + 7) / 8})
                                                           : Segment(rows.validity());
  packing.add_bitmap(bitmap, data.buffers[0], rows.column());
}

Segment fixed_values(const SourceRows& rows, const ColumnData& data) {
  if (!data.dictionary) return ByteRun{rows.rows(1), rows.size() * rows.storage().row_bytes()};
  return IndexRun{rows.rows(1), rows.size(), rows.storage().dtype,
                  static_cast<std::uint64_t>(data.dictionary->size()), rows.validity()};
}

void stage_variable(const SourceRows& rows, ColumnData& data, Packing& packing) {
  const Field& column = rows.column();
  const std::size_t width = rows.storage().dtype.size();
  // An array without rows may come without even its one offset.
  if (rows.size() == 0) {
    packing.add(ZeroRun{width}, data.buffers[1], column);
    return packing.add(ZeroRun{0}, data.buffers[2], column);
  }
  const OffsetRun offsets{rows.rows(1), rows.size() + 1, width};
  const std::int64_t begin = offsets[0];
  const std::int64_t end = offsets[rows.size()];
  // The array's own last offset is all that tells the size of its bytes.
  const ArrowArray& array = rows.array();
  const std::int64_t limit = OffsetRun{rows.bytes(1, 0, 1), 0, width}[array.offset + array.length];
  if (begin < 0 || end < begin || end > limit)
    malformed(column, "its offsets go from ", begin, " to ", end, ", in bytes that end at ", limit);
  const auto size = static_cast<std::size_t>(end - begin);
  packing.add(offsets, data.buffers[1], column);
  packing.add(ByteRun{rows.bytes(2, begin, size), size}, data.buffers[2], column);
}

// Both have been checked against one field.
bool same_memory(const ArrowArray& a, const SourceRows& rows) {
  const ArrowArray& b = rows.array();
  return a.length == b.length && a.offset == b.offset &&
         (a.null_count == 0) == (b.null_count == 0) &&
         std::equal(a.buffers, a.buffers + rows.storage().buffer_count(), b.buffers) &&
         (a.dictionary == nullptr || same_memory(*a.dictionary, rows.dictionary()));
}

}  // namespace

Uploader::Uploader(FieldPtr source, const arrow::UploadOptions& options, bool many)
    : source_(std::move(source)),
      stream_(choose_stream(options.device, options.stream)),
      many_(many),
      takes_batches_(describes_batches(*source_, options)) {
  if (takes_batches_ && source_->dictionary != nullptr)
    malformed(*source_, "its dictionary's indices are structs");
  Field schema = takes_batches_
                     ? *source_
                     : Field{.format = std::string(struct_format), .children = {source_}};
  if (options.columns) {
    chosen_ = arrow::find_columns(schema.child_names(), *options.columns);
  } else {
    chosen_.resize(schema.children.size());
    std::iota(chosen_.begin(), chosen_.end(), 0);
  }
  const std::vector<FieldPtr> offered = std::exchange(schema.children, {});
  for (const std::size_t index : chosen_) {
    check_supported(*offered[index]);
    schema.children.push_back(offered[index]);
  }
  schema_ = std::make_shared<Field>(std::move(schema));
}

arrow::Batch Uploader::upload(arrow::Owned<ArrowArray> array) {
  Round round{std::make_shared<arrow::Owned<ArrowArray>>(std::move(array))};
  const SourceRows rows(&**round.source, *source_, *source_);
  if (takes_batches_ && count_nulls(rows) != 0) {
    throw UnsupportedError(concat("Cannot upload ", label_of(*source_),
                                  ": it is a struct with null rows, which no batch can hold. "
                                  "Flatten it into columns first."));
  }
  auto batch = std::make_shared<ColumnData>(
      ColumnData{schema_, {Kind::fields}, device(), static_cast<std::int64_t>(rows.size())});
  batch->buffers.resize(1);
  batch->children.reserve(chosen_.size());
  for (std::size_t i = 0; i < chosen_.size(); ++i) {
    batch->children.push_back(stage(
        schema_->children[i], takes_batches_ ? rows.child(chosen_[i]) : rows, round.rows, round));
  }
  round.dictionaries.upload(stream_);
  round.rows.upload(stream_);
  return arrow::Batch(Column(std::move(batch)));
}

Column Uploader::stage(const FieldPtr& field, const SourceRows& rows, Packing& packing,
                       Round& round) {
  const Storage& storage = rows.storage();
  auto data = std::make_shared<ColumnData>(
      ColumnData{field, storage, device(), static_cast<std::int64_t>(rows.size())});
  data->buffers.resize(std::max<std::int64_t>(storage.buffer_count(), 1));
  if (field->dictionary != nullptr)
    data->dictionary = stage_dictionary(field->dictionary, rows.dictionary(), round);
  stage_validity(rows, *data, packing);
  if (storage.kind == Kind::bits) {
    packing.add_bitmap(rows.bits(1), data->buffers[1], rows.column());
  } else if (storage.kind == Kind::fixed) {
    packing.add(fixed_values(rows, *data), data->buffers[1], rows.column());
  } else if (storage.kind == Kind::variable) {
    stage_variable(rows, *data, packing);
  }
  return Column(std::move(data));
}

Column Uploader::stage_dictionary(const FieldPtr& field, const SourceRows& rows, Round& round) {
  if (!many_) return stage(field, rows, round.rows, round);
  const auto known = last_dictionaries_.find(field.get());
  if (known != last_dictionaries_.end() && same_memory(*known->second.array, rows))
    return known->second.column;
  // Apart from the rows, so that later batches do not keep this one's rows alive on the device.
  Column column = stage(field, rows, round.dictionaries, round);
  last_dictionaries_.insert_or_assign(field.get(),
                                      KnownDictionary{round.source, &rows.array(), column});
  return column;
}

}  // namespace headrace::detail
