#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "headrace/arrow_abi.hpp"

namespace headrace::detail {

/// What an ArrowArray says, with the owners of the memory at its addresses.
struct ExportNode {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::vector<std::shared_ptr<const void>> buffers = {};
  std::vector<std::shared_ptr<const ExportNode>> children = {};
  std::shared_ptr<const ExportNode> dictionary = nullptr;
};

arrow::Owned<ArrowArray> export_node(const ExportNode& node);

}  // namespace headrace::detail
