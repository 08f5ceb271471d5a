#pragma once

#include "arrow/bitmap.hpp"
#include "arrow/types.hpp"
#include "headrace/arrow_abi.hpp"

namespace headrace::detail {

/// Some rows of a producer's array, which has been checked against its type. The interface gives
/// no buffer's size, so those are taken on trust.
class SourceRows {
 public:
  /// All the rows. Errors name `column`.
  SourceRows(const ArrowArray* array, const arrow::Field& field, const arrow::Field& column);

  /// The same rows of one field of a struct.
  SourceRows child(std::size_t index) const;
  /// All the rows of the dictionary.
  SourceRows dictionary() const;

  const ArrowArray& array() const { return *array_; }
  const arrow::Field& column() const { return *column_; }
  const Storage& storage() const { return storage_; }
  std::size_t size() const { return size_; }

  /// Has no bytes if the producer says that there are no nulls.
  BitRun validity() const;
  /// These rows' bits in a buffer. This and the next two throw if a buffer that is needed is null.
  BitRun bits(std::size_t buffer) const;
  /// Where these rows start in a buffer of `row_bytes` a row.
  const std::byte* rows(std::size_t buffer) const;
  const std::byte* bytes(std::size_t buffer, std::size_t begin, std::size_t count) const;

 private:
  void check_counts() const;
  void check_parts() const;

  const ArrowArray* array_;
  const arrow::Field* field_;
  const arrow::Field* column_;
  Storage storage_;
  std::size_t first_ = 0;  // Counted from the start of the buffers.
  std::size_t size_ = 0;
};

}  // namespace headrace::detail
