// A cl_kernel and the arguments that it holds, so that a launch sets only those that have changed.
#pragma once

#include "opencl/binary.hpp"
#include "opencl/memory.hpp"

namespace headrace::plugin::opencl {

// For one thread at a time.
class Arguments {
 public:
  // Refuses a kernel with a parameter that Headrace has nothing to pass for.
  Arguments(const Device& device, const KernelSignature& signature, cl::Program program);

  cl::Kernel kernel() const { return kernel_.get(); }

  // Keeps the launch's sub-buffers alive until let_go, by when the queue holds them.
  void set(const hr_launch& launch);
  void let_go();

 private:
  struct Slot {
    Space space;
    bool is_set = false;
    std::vector<char> value;
    uint64_t serial = 0;      // Of the memory; 0 for none.
    uint64_t position = 0;    // An address, an offset, or the size of local memory.
    uint64_t generation = 0;  // Of the memory's views.
    Views::Pin pin;
    bool had_address = false;  // Whether this cl_kernel has ever had an SVM pointer here.
  };

  void renew_for_nulls(const hr_launch& launch);
  void set_value(uint32_t index, const void* bytes);
  uint64_t set_local(uint32_t index, const void* bytes);
  void set_pointer(uint32_t index, const hr_location* at);
  cl::Buffer view_of(uint32_t index, const hr_location& at) const;
  void settle(uint32_t index, cl::Result result);
  std::string name_of(uint32_t index) const;

  const Device& device_;
  const KernelSignature& signature_;
  const cl::Program program_;
  Owned<cl::Kernel> kernel_;
  std::vector<Slot> slots_;
};

}  // namespace headrace::plugin::opencl
