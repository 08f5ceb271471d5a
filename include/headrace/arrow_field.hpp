#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace headrace::arrow {

struct Field;
using FieldPtr = std::shared_ptr<const Field>;

/// All that an ArrowSchema says. The schema of a batch is a struct whose children are its columns.
struct Field {
  std::string format;  ///< As the C Data interface spells it; for a dictionary, of its indices.
  std::string name = {};
  std::vector<std::pair<std::string, std::string>> metadata = {};
  std::int64_t flags = 0;
  std::vector<FieldPtr> children = {};
  FieldPtr dictionary = nullptr;

  /// For people: "int64", "timestamp[us, UTC]" or "dictionary<int32, string>".
  std::string type_name() const;
  std::vector<std::string> child_names() const;
};

}  // namespace headrace::arrow
