#include "host/strided_copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "host/memory.hpp"
#include "host/stream.hpp"
#include "host/thread_pool.hpp"
#include "host/transfer.hpp"

namespace headrace::host {
namespace {

struct Axis {
  int64_t length;
  int64_t to_stride;
  int64_t from_stride;
};

using CopyRun = void (*)(std::byte* to, const std::byte* from, Axis run);

template <int64_t size>
void copy_run(std::byte* to, const std::byte* from, Axis run) {
  if (run.to_stride == size && run.from_stride == size) {
    std::memcpy(to, from, run.length * size);
  } else if (run.to_stride == size && run.from_stride == 0) {
    std::byte element[size];
    std::memcpy(element, from, size);
    for (int64_t i = 0; i < run.length; ++i) std::memcpy(to + i * size, element, size);
  } else {
    for (int64_t i = 0; i < run.length; ++i) {
      std::memcpy(to + i * run.to_stride, from + i * run.from_stride, size);
    }
  }
}

CopyRun run_copier(uint32_t element_size) {
  switch (element_size) {
    case 1:
      return copy_run<1>;
    case 2:
      return copy_run<2>;
    case 4:
      return copy_run<4>;
    case 8:
      return copy_run<8>;
    default:
      return copy_run<16>;
  }
}

// Innermost first, in the order that writes memory most nearly in sequence, with axes that
// continue one another joined so that runs are as long as they can be. Never empty.
std::vector<Axis> simplified_axes(const hr_strided_copy& copy) {
  std::vector<Axis> axes;
  for (uint32_t i = 0; i < copy.dimensions; ++i) {
    if (copy.shape[i] > 1)
      axes.push_back({copy.shape[i], copy.to_strides[i], copy.from_strides[i]});
  }
  std::sort(axes.begin(), axes.end(), [](const Axis& a, const Axis& b) {
    return std::abs(a.to_stride) < std::abs(b.to_stride);
  });
  std::vector<Axis> joined;
  for (const Axis& axis : axes) {
    Axis* inner = joined.empty() ? nullptr : &joined.back();
    if (inner && axis.to_stride == inner->to_stride * inner->length &&
        axis.from_stride == inner->from_stride * inner->length) {
      inner->length *= axis.length;
    } else {
      joined.push_back(axis);
    }
  }
  if (joined.empty()) joined.push_back({1, 0, 0});
  return joined;
}

struct StridedCopy {
  std::byte* to;
  const std::byte* from;
  std::vector<Axis> axes;
  uint32_t element_size;

  void operator()() const {
    uint64_t elements = 1;
    for (const Axis& axis : axes) elements *= axis.length;
    parallel_for(elements, bytes_per_range / element_size, [this](uint64_t first, uint64_t last) {
      copy_elements(static_cast<int64_t>(first), static_cast<int64_t>(last - first));
    });
  }

  // Elements are counted with the innermost axis fastest.
  void copy_elements(int64_t first, int64_t count) const {
    const CopyRun copy = run_copier(element_size);
    int64_t index[HR_MAX_COPY_DIMENSIONS] = {};
    int64_t to_offset = 0;
    int64_t from_offset = 0;
    const auto step = [&](size_t axis, int64_t by) {
      index[axis] += by;
      to_offset += by * axes[axis].to_stride;
      from_offset += by * axes[axis].from_stride;
    };
    for (size_t axis = 0; axis < axes.size(); first /= axes[axis++].length) {
      step(axis, first % axes[axis].length);
    }
    while (count > 0) {
      Axis run = axes[0];
      run.length = std::min(count, run.length - index[0]);
      copy(to + to_offset, from + from_offset, run);
      count -= run.length;
      step(0, -index[0]);
      for (size_t axis = 1; axis < axes.size(); ++axis) {
        step(axis, 1);
        if (index[axis] < axes[axis].length) break;
        step(axis, -index[axis]);
      }
    }
  }
};

}  // namespace

void queue_strided_copy(hr_stream* stream, const hr_strided_copy* copy) {
  stream->submit(StridedCopy{pointer_to(copy->to), pointer_to(copy->from), simplified_axes(*copy),
                             copy->element_size});
}

}  // namespace headrace::host
