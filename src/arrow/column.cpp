// The members of Column that move no data.
#include "arrow/column_data.hpp"

namespace headrace::arrow {
namespace {

using Kind = detail::Storage::Kind;

Array rows_of(const detail::ColumnData& data, Dims shape) {
  const DType& dtype = data.storage.dtype;
  return {*data.buffers[1], data.offset * data.storage.row_bytes(), dtype,
          Layout(std::move(shape), dtype.size())};
}

}  // namespace

const FieldPtr& Column::field() const { return data_->field; }
Device Column::device() const { return data_->device; }
std::int64_t Column::size() const { return data_->length; }
std::int64_t Column::null_count() const { return data_->null_count; }
std::int64_t Column::bit_offset() const { return data_->offset; }
const std::vector<Column>& Column::children() const { return data_->children; }
const std::optional<Column>& Column::dictionary() const { return data_->dictionary; }

std::optional<Array> Column::validity() const {
  if (!data_->buffers[0]) return std::nullopt;
  return Array(*data_->buffers[0]);
}

std::optional<Array> Column::values() const {
  const detail::Storage& storage = data_->storage;
  if (storage.kind == Kind::bits || storage.kind == Kind::variable)
    return Array(*data_->buffers.back());
  if (storage.kind != Kind::fixed) return std::nullopt;
  return rows_of(*data_, storage.lanes < 0 ? Dims{size()} : Dims{size(), storage.lanes});
}

std::optional<Array> Column::offsets() const {
  if (data_->storage.kind != Kind::variable) return std::nullopt;
  return rows_of(*data_, {size() + 1});
}

std::vector<std::optional<Array>> Column::buffers() const {
  std::vector<std::optional<Array>> arrays;
  if (data_->storage.buffer_count() > 0) arrays.push_back(validity());
  if (auto array = offsets()) arrays.push_back(std::move(array));
  if (auto array = values()) arrays.push_back(std::move(array));
  return arrays;
}

}  // namespace headrace::arrow
