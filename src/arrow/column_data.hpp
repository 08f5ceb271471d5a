#pragma once

#include <optional>
#include <vector>

#include "arrow/types.hpp"
#include "headrace/arrow.hpp"

namespace headrace::detail {

/// An ArrowArray whose buffers are on a device. It does not change once its upload has returned.
struct ColumnData {
  arrow::FieldPtr field;
  Storage storage;
  Device device;
  std::int64_t length;
  std::int64_t null_count = 0;
  /// The rows in the buffers that come before row 0.
  std::int64_t offset = 0;
  /// In Arrow's order, with the validity first. The null type has that too, although Arrow gives
  /// it no buffer, so that a kernel cannot take its rows for valid.
  std::vector<std::optional<Buffer>> buffers = {};
  std::vector<arrow::Column> children = {};
  std::optional<arrow::Column> dictionary = {};
};

}  // namespace headrace::detail
