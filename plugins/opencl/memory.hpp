// Allocations: shared virtual memory, or a cl_mem with the sub-buffers that kernels see of it.
#pragma once

#include "opencl/device.hpp"
#include "opencl/views.hpp"

namespace headrace::plugin::opencl {

class Memory {
 public:
  // Counts its bytes against the device, and has nothing behind it yet.
  Memory(Hardware& hardware, uint64_t bytes);
  ~Memory();
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  // Returns the first address.
  uint64_t back_with_svm(uint64_t flags);
  void back_with_buffer();

  cl::Buffer buffer() const { return buffer_.get(); }
  // The buffer from `offset`, cut to `most` bytes. Null at its very end, and if the driver refuses,
  // which sets `result`. It needs a pin of views().
  cl::Buffer view(uint64_t offset, uint64_t most, cl::Result& result);
  Views& views() { return views_; }

  // Unlike its address, this is never that of an earlier allocation.
  const uint64_t serial;

 private:
  Hardware& hardware_;
  const cl::Context context_;
  const uint64_t size_;
  void* svm_ = nullptr;
  Owned<cl::Buffer> buffer_;
  Views views_;  // Released before the buffer.
};

inline Memory& unwrap(hr_memory* memory) { return *reinterpret_cast<Memory*>(memory); }

inline void* pointer_to(const hr_location& at) { return reinterpret_cast<void*>(at.address); }

// Of a device without SVM. A bare address is refused.
Memory& memory_at(const hr_location& at);

void allocate(hr_device* device, uint64_t bytes, hr_location* start);
void deallocate(hr_device* device, const hr_location* start, uint64_t bytes);

extern const hr_memory_extension memory_extension;

}  // namespace headrace::plugin::opencl
