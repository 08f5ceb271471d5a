#include "opencl/memory.hpp"

#include <utility>

#include "common/failure.hpp"
#include "opencl/copy.hpp"

namespace headrace::plugin::opencl {
namespace {

constexpr uint64_t address_alignment = 256;

std::atomic<uint64_t> last_serial{0};

[[noreturn]] void refuse_bytes(const std::string& reason) {
  throw Failure(HR_OUT_OF_MEMORY, reason);
}

// As check, where the only resource that was asked for is memory.
void check_room(cl::Result result, const char* action) {
  if (result == cl::MEM_OBJECT_ALLOCATION_FAILURE || result == cl::OUT_OF_RESOURCES ||
      result == cl::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
    refuse_bytes("the device has no room (" + describe(result) + ")");
  }
  check(result, action);
}

// NVIDIA's driver now and then refuses for no reason, while other threads are busy.
void* allocate_svm(cl::Context context, uint64_t flags, uint64_t bytes) {
  constexpr int tries = 8;
  for (int i = 0; i < tries; ++i) {
    if (void* made = driver.clSVMAlloc(context, cl::MEM_READ_WRITE | flags, bytes, 0)) return made;
  }
  return nullptr;
}

// A GPU's driver may find the memory only at its first use, when it is too late to say that there
// is none. Writing one byte makes it do so now.
void commit(Device& device, const hr_location& start) {
  const char byte = 0;
  const cl::Queue queue = device.hardware.service_queue();
  cl::Event event = nullptr;
  cl::Result result = enqueue_upload(device, queue, start, &byte, 1, &event);
  if (result == cl::SUCCESS) result = driver.clFlush(queue);
  if (result == cl::SUCCESS) result = driver.clWaitForEvents(1, &event);
  const Owned<cl::Event> owner(event);
  check_room(result, "commit memory");
}

void allocate_kind(hr_device* handle, uint32_t kind, uint64_t bytes, hr_location* start) {
  Device& device = unwrap(handle);
  const bool on_host = kind != HR_MEMORY_DEVICE;
  if (on_host && !device.shares_host_memory()) {
    throw Failure(HR_UNSUPPORTED, "pinned and managed memory need fine-grained SVM");
  }
  device.hardware.require_alive();
  auto memory = std::make_unique<Memory>(device.hardware, bytes);
  hr_location made{sizeof made, reinterpret_cast<hr_memory*>(memory.get())};
  if (device.svm) {
    made.address = memory->back_with_svm(on_host ? uint64_t{cl::MEM_SVM_FINE_GRAIN_BUFFER} : 0);
  } else {
    memory->back_with_buffer();
  }
  // On a CPU the write would wait for a free core, and pages come at first touch whatever is done.
  if (!on_host && !device.hardware.is_cpu) commit(device, made);
  start->memory = reinterpret_cast<hr_memory*>(memory.release());
  start->address = made.address;
}

void deallocate_kind(hr_device* device, uint32_t, const hr_location* start, uint64_t bytes) {
  deallocate(device, start, bytes);
}

// OpenCL does not tell what others hold.
void memory_info(hr_device* device, uint64_t* free_bytes, uint64_t* total_bytes) {
  const Hardware& hardware = unwrap(device).hardware;
  *total_bytes = hardware.total_memory;
  *free_bytes = *total_bytes - std::min<uint64_t>(hardware.allocated, *total_bytes);
}

}  // namespace

Memory::Memory(Hardware& hardware, uint64_t bytes)
    : serial(++last_serial), hardware_(hardware), context_(hardware.context()), size_(bytes) {
  if (bytes > hardware.max_allocation) {
    refuse_bytes("the OpenCL driver gives at most " + std::to_string(hardware.max_allocation) +
                 " bytes in one piece");
  }
  // Past the device's size a driver may swap buffers out, and fail only the launch that needs more.
  uint64_t held = hardware.allocated;
  do {
    if (held + bytes > hardware.total_memory) refuse_bytes("the device has no room");
  } while (!hardware.allocated.compare_exchange_weak(held, held + bytes));
}

Memory::~Memory() {
  if (svm_ != nullptr) driver.clSVMFree(context_, svm_);
  hardware_.allocated -= size_;
}

// OpenCL need not align beyond its widest type, of 128 bytes. Padding would cost a GPU a whole
// page, so it is the second try.
uint64_t Memory::back_with_svm(uint64_t flags) {
  for (const uint64_t padding : {uint64_t{0}, address_alignment}) {
    svm_ = allocate_svm(context_, flags, size_ + padding);
    if (svm_ == nullptr) break;
    const auto first = reinterpret_cast<uint64_t>(svm_);
    const uint64_t skipped = -first % address_alignment;
    if (skipped <= padding) return first + skipped;
    driver.clSVMFree(context_, std::exchange(svm_, nullptr));
  }
  refuse_bytes("the device has no room");
}

void Memory::back_with_buffer() {
  cl::Result result = cl::SUCCESS;
  Owned<cl::Buffer> made(
      driver.clCreateBuffer(context_, cl::MEM_READ_WRITE, size_, nullptr, &result));
  check_room(result, "create a buffer");
  buffer_ = std::move(made);
}

cl::Buffer Memory::view(uint64_t offset, uint64_t most, cl::Result& result) {
  if (offset >= size_) return nullptr;
  const cl::BufferRegion region{offset, std::min(size_ - offset, most)};
  return region.size == size_ ? buffer() : views_.get(buffer(), region, result);
}

Memory& memory_at(const hr_location& at) {
  if (at.memory != nullptr) return unwrap(at.memory);
  throw Failure(HR_UNSUPPORTED,
                "this device's memory is cl_mem, which has no addresses. Pass the array itself.");
}

void allocate(hr_device* device, uint64_t bytes, hr_location* start) {
  allocate_kind(device, HR_MEMORY_DEVICE, bytes, start);
}

void deallocate(hr_device*, const hr_location* start, uint64_t) { delete &unwrap(start->memory); }

constinit const hr_memory_extension memory_extension{
    .struct_size = sizeof(hr_memory_extension),
    .info = guarded<memory_info>,
    .allocate = guarded<allocate_kind>,
    .free = guarded<deallocate_kind>,
};

}  // namespace headrace::plugin::opencl
