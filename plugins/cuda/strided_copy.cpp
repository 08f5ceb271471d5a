#include "cuda/strided_copy.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "common/failure.hpp"
#include "cuda/context.hpp"

namespace headrace::plugin::cuda {
namespace {

// A GPU has no instruction that divides, so the kernel multiplies by a reciprocal: the ratio
// 2^(64 + shift) / extent rounded up, less the 2^64 that does not fit.
StridedAxis make_axis(uint64_t extent, int64_t to_stride, int64_t from_stride) {
  const auto shift = static_cast<uint32_t>(std::bit_width(extent - 1));
  const __uint128_t excess = (uint64_t{1} << shift) - extent;
  const auto multiplier = static_cast<uint64_t>((excess << 64) / extent + 1);
  return {extent, multiplier, to_stride, from_stride, shift};
}

void strided_copy(hr_stream* stream, const hr_strided_copy* copy) {
  StridedJob job{.to = copy->to->address,
                 .from = copy->from->address,
                 .count = 1,
                 .axis_count = copy->dimensions};
  for (uint32_t i = 0; i < copy->dimensions; ++i) {
    job.axes[i] = make_axis(copy->shape[i], copy->to_strides[i], copy->from_strides[i]);
    job.count *= copy->shape[i];
  }
  // Neighbouring threads then write neighbouring elements.
  std::sort(job.axes, job.axes + job.axis_count, [](const StridedAxis& a, const StridedAxis& b) {
    return std::abs(a.to_stride) < std::abs(b.to_stride);
  });
  const ContextScope scope(*stream->device);
  stream->device->copy_kernels.copy(*stream, job, copy->element_size);
}

}  // namespace

constinit const hr_strided_extension strided_extension{
    .struct_size = sizeof(hr_strided_extension),
    .copy = guarded<strided_copy>,
};

}  // namespace headrace::plugin::cuda
