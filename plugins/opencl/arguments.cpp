#include "opencl/arguments.hpp"

#include <cstring>

#include "common/failure.hpp"
#include "opencl/program.hpp"

namespace headrace::plugin::opencl {
namespace {

// What Headrace's pools align their blocks to.
constexpr uint32_t pooled_alignment = 256;

}  // namespace

Arguments::Arguments(const Device& device, const KernelSignature& signature, cl::Program program)
    : device_(device),
      signature_(signature),
      program_(program),
      kernel_(create_kernel(program, signature.name)) {
  for (const auto& [space, described] : signature.parameters) {
    if (space == Space::unsupported) {
      throw Failure(HR_UNSUPPORTED,
                    name_of(slots_.size()) +
                        " is of a kind that Headrace cannot pass. It has no images, samplers, "
                        "pipes or device queues; take a __global pointer instead.");
    }
    slots_.push_back({space, false, std::vector<char>(space == Space::value ? described.size : 0)});
  }
}

void Arguments::set(const hr_launch& launch) {
  if (launch.argument_count != slots_.size()) {
    throw Failure(HR_INVALID_ARGUMENT, signature_.name + " takes another number of arguments");
  }
  renew_for_nulls(launch);
  uint64_t local_memory = signature_.local_memory;
  for (uint32_t index = 0; index < slots_.size(); ++index) {
    const Space space = slots_[index].space;
    if (space == Space::value) {
      set_value(index, launch.values[index]);
    } else if (space == Space::local) {
      local_memory += set_local(index, launch.values[index]);
    } else {
      set_pointer(index, launch.locations[index]);
    }
  }
  // Some drivers abort the process rather than refuse this.
  if (local_memory > device_.hardware.local_memory) {
    throw Failure(HR_INVALID_ARGUMENT,
                  signature_.name + " would have " + std::to_string(local_memory) +
                      " bytes of __local memory, past the limit of " +
                      std::to_string(device_.hardware.local_memory) + ". Pass smaller sizes.");
  }
}

void Arguments::let_go() {
  if (device_.svm) return;
  for (Slot& slot : slots_) slot.pin.reset();
}

// NVIDIA's driver takes null only for a parameter that has never had an SVM pointer.
void Arguments::renew_for_nulls(const hr_launch& launch) {
  for (uint32_t index = 0; index < slots_.size(); ++index) {
    if (!slots_[index].had_address || launch.locations[index] != nullptr) continue;
    kernel_ = create_kernel(program_, signature_.name);
    for (Slot& slot : slots_) slot.is_set = slot.had_address = false;
  }
}

void Arguments::set_value(uint32_t index, const void* bytes) {
  std::vector<char>& value = slots_[index].value;
  if (slots_[index].is_set && std::memcmp(value.data(), bytes, value.size()) == 0) return;
  std::memcpy(value.data(), bytes, value.size());
  settle(index, driver.clSetKernelArg(kernel(), index, value.size(), value.data()));
}

uint64_t Arguments::set_local(uint32_t index, const void* bytes) {
  uint32_t size = 0;
  std::memcpy(&size, bytes, sizeof size);
  size = std::max(size, 1U);  // OpenCL refuses 0.
  Slot& slot = slots_[index];
  if (size <= device_.hardware.local_memory && !(slot.is_set && slot.position == size)) {
    slot.position = size;
    settle(index, driver.clSetKernelArg(kernel(), index, size, nullptr));
  }
  return size;
}

// A driver may tie an SVM pointer to its allocation as it is set, so the same address in a newer
// allocation counts as a change, and so does any address whose allocation is not known.
void Arguments::set_pointer(uint32_t index, const hr_location* at) {
  Slot& slot = slots_[index];
  const bool bare = at != nullptr && at->memory == nullptr;
  const uint64_t serial = at != nullptr && !bare ? unwrap(at->memory).serial : 0;
  const uint64_t position = at == nullptr ? 0 : device_.svm ? at->address : at->offset;
  if (at != nullptr && !device_.svm) slot.pin = memory_at(*at).views().pin();
  const uint64_t generation = slot.pin != nullptr ? slot.pin->generation() : 0;
  if (slot.is_set && !bare && slot.serial == serial && slot.position == position &&
      slot.generation == generation) {
    return;
  }
  slot.is_set = false;
  slot.serial = serial;
  slot.position = position;
  slot.generation = generation;
  if (device_.svm && at != nullptr) {
    slot.had_address = true;
    return settle(index, driver.clSetKernelArgSVMPointer(kernel(), index, pointer_to(*at)));
  }
  // A null buffer is the one null pointer that every driver takes.
  const cl::Buffer buffer = at != nullptr ? view_of(index, *at) : nullptr;
  settle(index, driver.clSetKernelArg(kernel(), index, sizeof(cl::Buffer), &buffer));
}

cl::Buffer Arguments::view_of(uint32_t index, const hr_location& at) const {
  const Hardware& hardware = device_.hardware;
  Memory& memory = memory_at(at);
  const auto refuse = [&](uint32_t alignment, const char* advice) {
    throw Failure(HR_UNSUPPORTED, name_of(index) + " starts " +
                                      std::to_string(at.offset % alignment) +
                                      " bytes past a boundary, but on cl_mem this device needs an "
                                      "alignment of " +
                                      std::to_string(alignment) + " bytes. " + advice);
  };
  // NVIDIA's driver asks for more than a pool gives, but does not insist. So that is left to it.
  const uint32_t alignment = std::min(hardware.sub_buffer_alignment, pooled_alignment);
  if (at.offset % alignment != 0) {
    refuse(alignment,
           "Slice at a multiple of that, pass a copy, or pass the whole array and an offset.");
  }
  // A location does not say where its array ends, so the view runs as far as it may.
  const bool constant = slots_[index].space == Space::constant;
  cl::Result result = cl::SUCCESS;
  const cl::Buffer view =
      memory.view(at.offset, constant ? hardware.max_constant_buffer : UINT64_MAX, result);
  if (result == cl::MISALIGNED_SUB_BUFFER_OFFSET) {
    refuse(hardware.sub_buffer_alignment,
           "That is more than a pool gives: use SVM, or reinitialize(pool_allocator=False).");
  }
  check(result, "create a sub-buffer");
  return view;
}

void Arguments::settle(uint32_t index, cl::Result result) {
  slots_[index].is_set = result == cl::SUCCESS;
  if (result != cl::SUCCESS) fail(result, "set " + name_of(index));
}

std::string Arguments::name_of(uint32_t index) const {
  return "argument " + std::to_string(index + 1) + " of " + signature_.name + " (" +
         signature_.parameters[index].described.type_name + ")";
}

}  // namespace headrace::plugin::opencl
