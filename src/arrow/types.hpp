// What Arrow's format strings mean.
#pragma once

#include <cstdint>
#include <string_view>

#include "headrace/arrow_field.hpp"
#include "headrace/dtype.hpp"

namespace headrace::detail {

inline constexpr std::string_view struct_format = "+s";

/// How a type's rows lie in its buffers.
struct Storage {
  enum class Kind : std::uint8_t {
    null,      ///< No buffers.
    bits,      ///< Validity, then a bit a row.
    fixed,     ///< Validity, then `lanes` elements of `dtype` a row.
    variable,  ///< Validity, offsets of `dtype`, then bytes.
    fields,    ///< Validity; the rows are in the children.
    other      ///< Cannot be uploaded.
  };

  Kind kind;
  DType dtype = DType::of<std::uint8_t>();
  /// The size of the values' second axis, or -1 if they have none.
  std::int64_t lanes = -1;

  std::int64_t row_bytes() const { return dtype.size() * (lanes < 0 ? 1 : lanes); }
  std::int64_t buffer_count() const;
};

/// A ValueError if the format's parameters make no sense.
Storage storage_of(const arrow::Field& field);

/// Throws unless a column of this type can be uploaded.
void check_supported(const arrow::Field& column);

}  // namespace headrace::detail
