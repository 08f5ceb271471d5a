// Between ArrowSchema and Field.
#pragma once

#include "headrace/arrow_abi.hpp"
#include "headrace/arrow_field.hpp"

namespace headrace::detail {

/// Bounds the recursion over schemas and arrays, and so ends a cycle of pointers.
inline constexpr int max_nesting = 64;

/// Copies a schema of any type.
arrow::FieldPtr import_field(const ArrowSchema& schema);
arrow::Owned<ArrowSchema> export_field(const arrow::FieldPtr& field);

}  // namespace headrace::detail
