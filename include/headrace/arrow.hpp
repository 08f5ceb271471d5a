// Arrow columns, batches and tables on a device. Copies of these handles share the memory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "headrace/array.hpp"
#include "headrace/arrow_abi.hpp"
#include "headrace/arrow_field.hpp"
#include "headrace/arrow_host.hpp"
#include "headrace/error.hpp"

namespace headrace::detail {
struct ColumnData;
}

namespace headrace::arrow {

/// No column has the name that was asked for. The message lists those there are.
struct MissingColumnError : ValueError {
  using ValueError::ValueError;
};

class Column {
 public:
  explicit Column(std::shared_ptr<const detail::ColumnData> data) : data_(std::move(data)) {}

  const FieldPtr& field() const;
  Device device() const;
  std::int64_t size() const;
  std::int64_t null_count() const;
  /// The bit of row 0 in the bitmaps: 0 after an upload.
  std::int64_t bit_offset() const;

  /// A uint8 bitmap, lowest bit first, in which a null is 0. There is none without nulls.
  std::optional<Array> validity() const;
  /// An element a row, with dates and times as their integers and a dictionary's rows as indices.
  /// Bools are a bitmap, strings their bytes, and a type wider than any number has a second axis.
  /// The null type has none.
  std::optional<Array> values() const;
  /// For strings and binary: row i is values[offsets[i]] up to values[offsets[i + 1]].
  std::optional<Array> offsets() const;
  /// The same arrays, in the order in which Arrow lists this type's buffers.
  std::vector<std::optional<Array>> buffers() const;
  const std::vector<Column>& children() const;
  const std::optional<Column>& dictionary() const;

  HostArray to_host(const std::optional<Stream>& stream = {}) const;

  const detail::ColumnData& data() const { return *data_; }

 private:
  std::shared_ptr<const detail::ColumnData> data_;
};

/// Named columns of one length.
class Batch {
 public:
  /// `rows` is a struct without nulls.
  explicit Batch(Column rows) : rows_(std::move(rows)) {}

  const FieldPtr& schema() const { return rows_.field(); }
  Device device() const { return rows_.device(); }
  std::int64_t num_rows() const { return rows_.size(); }
  std::vector<std::string> column_names() const { return schema()->child_names(); }
  const std::vector<Column>& columns() const { return rows_.children(); }

  /// A name that several columns have is a ValueError.
  const Column& operator[](std::string_view name) const;
  /// A negative index counts from the end.
  const Column& operator[](std::int64_t index) const;

  HostArray to_host(const std::optional<Stream>& stream = {}) const {
    return rows_.to_host(stream);
  }

  const Column& rows() const { return rows_; }

 private:
  Column rows_;
};

/// Any number of batches with one schema.
class Table {
 public:
  Table(FieldPtr schema, std::vector<Batch> batches, const Device& device)
      : schema_(std::move(schema)), batches_(std::move(batches)), device_(device) {}

  const FieldPtr& schema() const { return schema_; }
  Device device() const { return device_; }
  std::int64_t num_rows() const;
  std::vector<std::string> column_names() const { return schema_->child_names(); }
  const std::vector<Batch>& batches() const { return batches_; }

  HostTable to_host(const std::optional<Stream>& stream = {}) const;

 private:
  FieldPtr schema_;
  std::vector<Batch> batches_;
  Device device_;
};

struct UploadOptions {
  std::optional<Device> device = {};
  std::optional<Stream> stream = {};
  /// The columns to take, in this order. The others may be of any type.
  std::optional<std::vector<std::string>> columns = {};
  /// The C structs cannot tell a batch from a column of structs; this says it is the latter.
  bool struct_is_column = false;
};

/// The positions of the named columns among `names`.
std::vector<std::size_t> find_columns(const std::vector<std::string>& names,
                                      const std::vector<std::string>& wanted);

// Uploads of host data. They take the structs over, and have released them by the time they return
// or throw. A type that cannot be uploaded is an UnsupportedError, a malformed struct a ValueError.

/// A struct gives a Batch, and anything else a Column.
std::variant<Column, Batch> to_device(ArrowSchema* schema, ArrowArray* array,
                                      const UploadOptions& options = {});
/// A stream of anything but structs gives a table of one column.
Table to_device(ArrowArrayStream* stream, const UploadOptions& options = {});

}  // namespace headrace::arrow
