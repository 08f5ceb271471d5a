#include "cuda/copy_kernels.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>

#include "cuda/driver.hpp"
#include "cuda/errors.hpp"
#include "cuda/graph.hpp"
#include "cuda/stream.hpp"

namespace headrace::plugin::cuda {
namespace {

// Old enough for every CUDA 12 driver, and for every GPU that those support.
constexpr const char* ptx_preamble = ".version 6.0\n.target sm_50\n.address_size 64\n";

constexpr const char* fill_ptx =
#include "embedded/fill_ptx.inc"
    ;
constexpr const char* strided_copy_ptx =
#include "embedded/strided_copy_ptx.inc"
    ;

struct CopyVariant {
  const char* name;
  const char* type;    // Of the register that holds an element.
  const char* access;  // Of its load and store.
};

constexpr CopyVariant copy_variants[] = {{"copy_1", ".u16", ".u8"},
                                         {"copy_2", ".u16", ".u16"},
                                         {"copy_4", ".u32", ".u32"},
                                         {"copy_8", ".u64", ".u64"},
                                         {"copy_16", ".v2.u64", ".v2.u64"}};

// Enough blocks to fill any GPU many times over; past that, each thread loops.
constexpr uint64_t block_size = 256;
constexpr uint64_t most_blocks = 16384;

void substitute(std::string& text, std::string_view word, std::string_view value) {
  for (size_t at = 0; (at = text.find(word, at)) != std::string::npos;) {
    text.replace(at, word.size(), value);
  }
}

std::string module_text() {
  std::string text = std::string(ptx_preamble) + fill_ptx;
  for (const CopyVariant& variant : copy_variants) {
    text += strided_copy_ptx;
    substitute(text, "<name>", variant.name);
    substitute(text, "<type>", variant.type);
    substitute(text, "<access>", variant.access);
  }
  return text;
}

}  // namespace

void CopyKernels::load() {
  CUmodule module = nullptr;
  loaded_ = driver.cuModuleLoadDataEx(&module, module_text().c_str(), 0, nullptr, nullptr);
  if (loaded_ == CUDA_SUCCESS) loaded_ = load_function(module, "fill", fill_);
  for (size_t i = 0; i < copies_.size() && loaded_ == CUDA_SUCCESS; ++i) {
    loaded_ = load_function(module, copy_variants[i].name, copies_[i]);
  }
}

void CopyKernels::fill(const hr_stream& stream, FillJob job) const {
  launch(fill_, stream, job.count, &job, "fill memory with a wide pattern");
}

void CopyKernels::copy(const hr_stream& stream, StridedJob& job, uint32_t element_size) const {
  launch(copies_.at(std::countr_zero(element_size)), stream, job.count, &job,
         "copy a strided array");
}

void CopyKernels::launch(CUfunction function, const hr_stream& stream, uint64_t count, void* job,
                         const char* action) const {
  if (loaded_ != CUDA_SUCCESS) {
    fail(loaded_, action,
         "The driver could not load the PTX kernel for this. Check that CUDA_DISABLE_PTX_JIT is "
         "unset and that libnvidia-ptxjitcompiler is installed.");
  }
  const uint64_t blocks = std::min((count + block_size - 1) / block_size, most_blocks);
  if (stream.recording) {
    stream.recording->add_kernel(
        {function, static_cast<unsigned>(blocks), 1, 1, block_size, 1, 1, 0, &job});
    return;
  }
  check(driver.cuLaunchKernel(function, blocks, 1, 1, block_size, 1, 1, 0, stream.handle, &job,
                              nullptr),
        action);
}

}  // namespace headrace::plugin::cuda
