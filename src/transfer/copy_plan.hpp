#pragma once

#include <cstdint>
#include <vector>

#include "headrace/layout.hpp"

namespace headrace::detail {

/// A copy between two layouts of one shape, as runs of bytes that are contiguous on both sides.
struct CopyPlan {
  struct Axis {
    std::int64_t size;
    std::int64_t to;    ///< Stride, in bytes.
    std::int64_t from;  ///< Likewise.
  };

  /// Axes are ordered by the target's strides, the largest first, and merged where they can be.
  CopyPlan(const Layout& to, const Layout& from);

  std::vector<Axis> axes;  ///< Empty if the copy is a single run.
  std::int64_t run;
};

}  // namespace headrace::detail
