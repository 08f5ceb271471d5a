// The plug-in's own kernels, for the copies and fills that the driver lacks.
#pragma once

#include <cuda.h>
#include <headrace/plugin.h>

#include <array>

namespace headrace::plugin::cuda {

// The files in ptx/ read these structs by their offsets.
struct FillJob {
  uint64_t to;
  uint64_t count;  // Of 8-byte words.
  uint64_t even;
  uint64_t odd;
};

struct StridedAxis {
  uint64_t extent;
  // For n below 2^63, n / extent is (n + the high half of n * multiplier) >> shift.
  uint64_t multiplier;
  int64_t to_stride;
  int64_t from_stride;
  uint32_t shift;
};

struct StridedJob {
  uint64_t to;
  uint64_t from;
  uint64_t count;
  uint64_t axis_count;                       // At least 1.
  StridedAxis axes[HR_MAX_COPY_DIMENSIONS];  // The first varies from one thread to the next.
};

static_assert(sizeof(FillJob) == 32 && sizeof(StridedAxis) == 40 && sizeof(StridedJob) == 1312);

// Every member needs the device's context to be current.
class CopyKernels {
 public:
  // For when the device opens, since a later load would wait for unrelated streams. A driver that
  // cannot compile PTX can still do everything else, so a failure is kept until a kernel is needed.
  void load();

  void fill(const hr_stream& stream, FillJob job) const;
  void copy(const hr_stream& stream, StridedJob& job, uint32_t element_size) const;

 private:
  void launch(CUfunction function, const hr_stream& stream, uint64_t count, void* job,
              const char* action) const;

  CUresult loaded_ = CUDA_ERROR_NOT_INITIALIZED;
  CUfunction fill_ = nullptr;
  std::array<CUfunction, 5> copies_{};  // By the logarithm of the element's size.
};

}  // namespace headrace::plugin::cuda
