// An OpenCL library that passes calls on to the real one, and adds the habits of a GPU's driver:
//   - only coarse-grained SVM, and a stated sub-buffer alignment of 512 bytes;
//   - a command never completes, nor may be waited for, until its queue has been flushed;
//   - memory that is not there is missed only at its first use;
//   - no argument information for a binary, or for a source that it has seen before;
//   - a binary is built only with the options that it was made with;
//   - with argument information, a kernel without parameters fails to build;
//   - messages name the source "<kernel>", whatever #line says, and have needless warnings;
//   - a fill's offset has 31 bits;
//   - a sub-buffer may not be released before a newer one of the same buffer;
//   - a parameter that has had an SVM pointer takes no null.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace headrace::testing {

struct StrictDriver {
  // How it behaves.
  std::atomic<size_t> largest_commit{SIZE_MAX};
  std::atomic<size_t> largest_buffer{SIZE_MAX};  // A larger cl_mem is CL_OUT_OF_RESOURCES.
  std::atomic<int> svm_refusals{0};              // So many of the next SVM allocations fail.
  std::atomic<bool> flush_fails{false};
  std::atomic<bool> insists_on_alignment{false};
  std::atomic<bool> faulted{false};  // Every command has failed.
  std::atomic<bool> muted{false};    // Launches, their arguments and flushes are only counted.
  std::atomic<const char*> log{""};  // What the compiler says of any source.

  // What it has seen.
  std::atomic<int> contexts{0};
  std::atomic<int> arguments{0};
  std::atomic<int> launches{0};
  std::atomic<int> flushes{0};
  std::atomic<int> events{0};
  std::atomic<int> buffers{0};  // Live ones, with sub-buffers and SVM allocations.
  std::atomic<int> unflushed_waits{0};
  std::atomic<int> early_releases{0};  // Of sub-buffers.
};

StrictDriver& strict_driver();

}  // namespace headrace::testing
