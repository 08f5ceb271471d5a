#include "arrow/source_rows.hpp"

#include <algorithm>

#include "arrow/malformed.hpp"

namespace headrace::detail {

using arrow::Field;

SourceRows::SourceRows(const ArrowArray* array, const Field& field, const Field& column)
    : array_(array), field_(&field), column_(&column), storage_(storage_of(field)) {
  if (array == nullptr || array->release == nullptr) already_released("ArrowArray");
  check_counts();
  check_parts();
  first_ = array->offset;
  size_ = array->length;
}

void SourceRows::check_counts() const {
  const ArrowArray& array = *array_;
  // Leaves room for the last offset and for padding, so that no size overflows later.
  const std::int64_t most = INT64_MAX / 2 / std::max<std::int64_t>(storage_.row_bytes(), 1);
  if (array.length < 0 || array.offset < 0 || array.length > most - array.offset)
    malformed(*column_, "it has ", array.length, " rows at an offset of ", array.offset);
  if (array.null_count < -1 || array.null_count > array.length)
    malformed(*column_, "it has ", array.null_count, " nulls in ", array.length, " rows");
}

void SourceRows::check_parts() const {
  const ArrowArray& array = *array_;
  // Some producers give the null type a slot for validity, which is never read.
  const bool is_null = storage_.kind == Storage::Kind::null;
  if (array.n_buffers != storage_.buffer_count() && !(is_null && array.n_buffers == 1)) {
    malformed(*column_, "it has ", array.n_buffers, " buffers, and ", field_->type_name(), " has ",
              storage_.buffer_count());
  }
  if (!is_null && array.buffers == nullptr) malformed(*column_, "its list of buffers is null");
  if (!is_null && array.null_count > 0 && array.buffers[0] == nullptr)
    malformed(*column_, "it has ", array.null_count, " nulls and no validity bitmap");
  if (array.n_children != std::ssize(field_->children)) {
    malformed(*column_, "it has ", array.n_children, " children, and its schema has ",
              field_->children.size());
  }
  if (array.n_children > 0 && array.children == nullptr)
    malformed(*column_, "its list of children is null");
  if ((array.dictionary == nullptr) != (field_->dictionary == nullptr))
    malformed(*column_, "only one of the array and its schema has a dictionary");
}

SourceRows SourceRows::child(std::size_t index) const {
  const Field& field = *field_->children[index];
  SourceRows child(array_->children[index], field, field);
  if (child.size_ < first_ + size_)
    malformed(field, "it has ", child.size_, " rows, and its batch needs ", first_ + size_);
  child.first_ += first_;
  child.size_ = size_;
  return child;
}

SourceRows SourceRows::dictionary() const {
  return {array_->dictionary, *field_->dictionary, *column_};
}

BitRun SourceRows::validity() const {
  return array_->null_count == 0 || array_->buffers[0] == nullptr ? BitRun{} : bits(0);
}

BitRun SourceRows::bits(std::size_t buffer) const {
  return {bytes(buffer, 0, size_), first_, size_};
}

const std::byte* SourceRows::rows(std::size_t buffer) const {
  return bytes(buffer, first_ * storage_.row_bytes(), size_ * storage_.row_bytes());
}

const std::byte* SourceRows::bytes(std::size_t buffer, std::size_t begin, std::size_t count) const {
  if (count == 0) return nullptr;
  if (array_->buffers[buffer] == nullptr) malformed(*column_, "its buffer ", buffer, " is null");
  return static_cast<const std::byte*>(array_->buffers[buffer]) + begin;
}

}  // namespace headrace::detail
