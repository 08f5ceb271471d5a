#include "strict_driver.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <bitset>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "opencl/api.hpp"

using namespace headrace::plugin::opencl::cl;

namespace {

headrace::testing::StrictDriver state;
Functions real;

struct Records {
  std::mutex mutex;
  std::map<Event, Queue> unflushed;
  std::set<const void*> absent;  // Buffers and SVM with no memory behind them.
  std::set<const void*> silent;  // Programs and kernels without argument information.
  std::set<const void*> from_binary;
  std::set<const void*> refused;  // Programs that failed for a kernel without parameters.
  std::set<const void*> failed;   // Programs that the real driver could not build.
  std::set<std::string> sources;
  std::vector<std::pair<Buffer, Buffer>> parts;  // Sub-buffers and their buffers, the oldest first.
  std::map<Kernel, std::bitset<4096>> had_address;
};
Records& records = *new Records;

void note(std::set<const void*>& set, const void* object, bool member) {
  const std::lock_guard lock(records.mutex);
  set.erase(object);
  if (member) set.insert(object);
}

bool is_in(const std::set<const void*>& set, const void* object) {
  const std::lock_guard lock(records.mutex);
  return set.contains(object);
}

bool is_unflushed(Event event) {
  const std::lock_guard lock(records.mutex);
  return records.unflushed.contains(event);
}

Result note_event(Result result, Queue queue, const Event* event) {
  if (result != SUCCESS || event == nullptr) return result;
  ++state.events;
  const std::lock_guard lock(records.mutex);
  records.unflushed[*event] = queue;
  return result;
}

void note_flushed(Queue queue) {
  const std::lock_guard lock(records.mutex);
  std::erase_if(records.unflushed, [queue](const auto& each) { return each.second == queue; });
}

template <class T>
T* note_memory(T* made, size_t bytes) {
  if (made != nullptr) ++state.buffers;
  note(records.absent, made, bytes > state.largest_commit);
  return made;
}

Buffer note_part(Buffer part, Buffer whole) {
  const std::lock_guard lock(records.mutex);
  if (part != nullptr) records.parts.emplace_back(part, whole);
  return part;
}

void note_released(Buffer buffer) {
  const std::lock_guard lock(records.mutex);
  const auto found = std::ranges::find(records.parts, buffer, &std::pair<Buffer, Buffer>::first);
  if (found == records.parts.end()) return;
  state.early_releases += std::any_of(found + 1, records.parts.end(), [&](const auto& newer) {
    return newer.second == found->second;
  });
  records.parts.erase(found);
}

// Returns what it was before.
bool note_address(Kernel kernel, uint32_t index, bool given) {
  const std::lock_guard lock(records.mutex);
  auto bit = records.had_address[kernel][index];
  const bool before = bit;
  bit = before || given;
  return before;
}

void add_device_habits(Functions& to) {
  to.clGetDeviceInfo = [](Device device, uint32_t what, size_t size, void* out, size_t* needed) {
    const Result result = real.clGetDeviceInfo(device, what, size, out, needed);
    constexpr uint64_t gpu = 1 << 2;
    if (what == DEVICE_TYPE) *static_cast<uint64_t*>(out) = gpu;
    if (what == DEVICE_SVM_CAPABILITIES)
      *static_cast<uint64_t*>(out) &= DEVICE_SVM_COARSE_GRAIN_BUFFER;
    if (what == DEVICE_MEM_BASE_ADDR_ALIGN) *static_cast<uint32_t*>(out) = 512 * 8;
    return result;
  };
  to.clCreateContext = [](auto... arguments) {
    ++state.contexts;
    return real.clCreateContext(arguments...);
  };
}

void add_memory_habits(Functions& to) {
  to.clCreateBuffer = [](Context context, uint64_t flags, size_t bytes, void* host,
                         Result* result) -> Buffer {
    if (bytes <= state.largest_buffer) {
      return note_memory(real.clCreateBuffer(context, flags, bytes, host, result), bytes);
    }
    *result = OUT_OF_RESOURCES;
    return nullptr;
  };
  to.clSVMAlloc = [](Context context, uint64_t flags, size_t bytes, uint32_t) -> void* {
    if (state.svm_refusals > 0) {
      --state.svm_refusals;
      return nullptr;
    }
    // The plug-in may start 128 bytes in, for the sake of alignment.
    char* made = static_cast<char*>(real.clSVMAlloc(context, flags, bytes, 0));
    note(records.absent, made + 128, bytes > state.largest_commit);
    return note_memory(made, bytes);
  };
  to.clCreateSubBuffer = [](Buffer whole, uint64_t flags, uint32_t type, const void* region,
                            Result* result) -> Buffer {
    if (!state.insists_on_alignment ||
        static_cast<const BufferRegion*>(region)->origin % 512 == 0) {
      return note_memory(
          note_part(real.clCreateSubBuffer(whole, flags, type, region, result), whole), 0);
    }
    *result = MISALIGNED_SUB_BUFFER_OFFSET;
    return nullptr;
  };
  to.clReleaseMemObject = [](Buffer buffer) {
    --state.buffers;
    note_released(buffer);
    return real.clReleaseMemObject(buffer);
  };
  to.clSVMFree = [](Context context, void* address) {
    --state.buffers;
    note(records.absent, address, false);
    note(records.absent, static_cast<char*>(address) + 128, false);
    real.clSVMFree(context, address);
  };
  to.clEnqueueWriteBuffer = [](Queue queue, Buffer buffer, uint32_t blocking, size_t offset,
                               size_t bytes, const void* from, uint32_t count, const Event* after,
                               Event* event) -> Result {
    if (is_in(records.absent, buffer)) return MEM_OBJECT_ALLOCATION_FAILURE;
    return note_event(real.clEnqueueWriteBuffer(queue, buffer, blocking, offset, bytes, from, count,
                                                after, event),
                      queue, event);
  };
  to.clEnqueueFillBuffer = [](Queue queue, Buffer buffer, const void* pattern, size_t size,
                              size_t offset, auto... rest) -> Result {
    return real.clEnqueueFillBuffer(queue, buffer, pattern, size, offset & INT32_MAX, rest...);
  };
  to.clEnqueueReadBuffer = [](Queue queue, Buffer buffer, uint32_t blocking, size_t offset,
                              size_t bytes, void* out, uint32_t count, const Event* after,
                              Event* event) {
    return note_event(
        real.clEnqueueReadBuffer(queue, buffer, blocking, offset, bytes, out, count, after, event),
        queue, event);
  };
  to.clEnqueueSVMMemcpy = [](Queue queue, uint32_t blocking, void* out, const void* from,
                             size_t bytes, uint32_t count, const Event* after,
                             Event* event) -> Result {
    if (is_in(records.absent, out)) return MEM_OBJECT_ALLOCATION_FAILURE;
    return note_event(
        real.clEnqueueSVMMemcpy(queue, blocking, out, from, bytes, count, after, event), queue,
        event);
  };
}

void add_event_habits(Functions& to) {
  to.clEnqueueMarkerWithWaitList = [](Queue queue, uint32_t count, const Event* after,
                                      Event* event) {
    return note_event(real.clEnqueueMarkerWithWaitList(queue, count, after, event), queue, event);
  };
  to.clFlush = [](Queue queue) -> Result {
    ++state.flushes;
    if (state.flush_fails) return OUT_OF_HOST_MEMORY;
    if (state.muted) return SUCCESS;
    note_flushed(queue);
    return real.clFlush(queue);
  };
  to.clEnqueueBarrierWithWaitList = [](Queue queue, uint32_t count, const Event* after,
                                       Event* event) {
    for (uint32_t i = 0; i < count; ++i) state.unflushed_waits += is_unflushed(after[i]) ? 1 : 0;
    return real.clEnqueueBarrierWithWaitList(queue, count, after, event);
  };
  to.clWaitForEvents = [](uint32_t count, const Event* events) -> Result {
    for (uint32_t i = 0; i < count; ++i) state.unflushed_waits += is_unflushed(events[i]) ? 1 : 0;
    const Result result = real.clWaitForEvents(count, events);
    return state.faulted ? EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : result;
  };
  to.clGetEventInfo = [](Event event, uint32_t what, size_t size, void* out, size_t* needed) {
    const Result result = real.clGetEventInfo(event, what, size, out, needed);
    state.unflushed_waits += is_unflushed(event) ? 1 : 0;
    if (state.faulted) *static_cast<Result*>(out) = OUT_OF_RESOURCES;
    return result;
  };
}

bool has_bare_kernel(Program program) {
  std::string names(4096, '\0');
  real.clGetProgramInfo(program, PROGRAM_KERNEL_NAMES, names.size(), names.data(), nullptr);
  std::istringstream list(names.substr(0, names.find('\0')));
  for (std::string name; std::getline(list, name, ';');) {
    const Kernel kernel = real.clCreateKernel(program, name.c_str(), nullptr);
    uint32_t count = 0;
    real.clGetKernelInfo(kernel, KERNEL_NUM_ARGS, sizeof count, &count, nullptr);
    real.clReleaseKernel(kernel);
    if (count == 0) return true;
  }
  return false;
}

Result build_strictly(Program program, uint32_t count, const Device* devices, const char* options,
                      auto... rest) {
  if (options != nullptr && is_in(records.from_binary, program)) return INVALID_BUILD_OPTIONS;
  const Result result = real.clBuildProgram(program, count, devices, options, rest...);
  const bool describes = options != nullptr && std::strstr(options, "arg-info") != nullptr;
  if (!describes) note(records.silent, program, true);
  const bool refused = result == SUCCESS && describes && has_bare_kernel(program);
  note(records.refused, program, refused);
  note(records.failed, program, result != SUCCESS);
  return refused ? INVALID_BINARY : result;
}

Result tell_log(Program program, Device device, uint32_t what, size_t size, void* out,
                size_t* needed) {
  if (is_in(records.failed, program))
    return real.clGetProgramBuildInfo(program, device, what, size, out, needed);
  std::string log = "(): Warning: Function k is a kernel, so overriding noinline attribute.\n\n";
  log += is_in(records.refused, program) ? "ptxas: Parsing error near '}'" : state.log.load();
  if (needed != nullptr) *needed = log.size() + 1;
  if (out != nullptr) std::memcpy(out, log.c_str(), std::min(size, log.size() + 1));
  return SUCCESS;
}

void add_kernel_habits(Functions& to) {
  to.clGetProgramBuildInfo = tell_log;
  to.clCreateProgramWithSource = [](Context context, uint32_t count, const char** texts,
                                    const size_t* sizes, Result* result) {
    const Program made = real.clCreateProgramWithSource(context, count, texts, sizes, result);
    std::unique_lock lock(records.mutex);
    const bool seen = !records.sources.insert(texts[0]).second;
    lock.unlock();
    note(records.silent, made, seen);
    note(records.from_binary, made, false);
    return made;
  };
  to.clCreateProgramWithBinary = [](auto... arguments) {
    const Program made = real.clCreateProgramWithBinary(arguments...);
    note(records.silent, made, true);
    note(records.from_binary, made, true);
    return made;
  };
  to.clBuildProgram = [](auto... arguments) { return build_strictly(arguments...); };
  to.clCreateKernel = [](Program program, const char* name, Result* result) {
    const Kernel made = real.clCreateKernel(program, name, result);
    note(records.silent, made, is_in(records.silent, program));
    const std::lock_guard lock(records.mutex);
    records.had_address.erase(made);
    return made;
  };
  to.clGetKernelArgInfo = [](Kernel kernel, auto... rest) -> Result {
    if (is_in(records.silent, kernel)) return KERNEL_ARG_INFO_NOT_AVAILABLE;
    return real.clGetKernelArgInfo(kernel, rest...);
  };
  to.clSetKernelArg = [](Kernel kernel, uint32_t index, auto... rest) -> Result {
    ++state.arguments;
    if (state.muted) return SUCCESS;
    if (note_address(kernel, index, false)) return INVALID_ARG_VALUE;
    return real.clSetKernelArg(kernel, index, rest...);
  };
  to.clSetKernelArgSVMPointer = [](Kernel kernel, uint32_t index, const void* address) -> Result {
    ++state.arguments;
    if (state.muted) return SUCCESS;
    note_address(kernel, index, true);
    return real.clSetKernelArgSVMPointer(kernel, index, address);
  };
  to.clEnqueueNDRangeKernel = [](Queue queue, Kernel kernel, uint32_t dimensions,
                                 const size_t* offset, const size_t* threads, const size_t* block,
                                 uint32_t count, const Event* after, Event* event) -> Result {
    ++state.launches;
    if (state.muted) return SUCCESS;
    return note_event(real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, threads, block,
                                                  count, after, event),
                      queue, event);
  };
}

Functions make_strict() {
  Functions strict;
  void* library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  if (library == nullptr) return strict;
#define BIND(name, ...) real.name = reinterpret_cast<decltype(real.name)>(dlsym(library, #name));
  HEADRACE_OPENCL_FUNCTIONS(BIND)
  HEADRACE_OPENCL_2_FUNCTIONS(BIND)
  strict = real;
  add_device_habits(strict);
  add_memory_habits(strict);
  add_event_habits(strict);
  add_kernel_habits(strict);
  return strict;
}

const Functions strict = make_strict();

}  // namespace

headrace::testing::StrictDriver& headrace::testing::strict_driver() { return state; }

// Each exported function resolves to its entry of the table when it is looked up.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EXPORT(name, result, parameters)                                    \
  extern "C" decltype(strict.name) resolve_##name() { return strict.name; } \
  extern "C" [[gnu::ifunc("resolve_" #name)]] result name parameters;
// NOLINTEND(bugprone-macro-parentheses)
HEADRACE_OPENCL_FUNCTIONS(EXPORT)
HEADRACE_OPENCL_2_FUNCTIONS(EXPORT)
