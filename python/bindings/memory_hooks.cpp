// What other libraries' allocators call. Devices go by their ordinals and streams by their handles,
// so those libraries keep no object of this module alive.
#include <cxxabi.h>
#include <nanobind/stl/string.h>

#include <deque>

#include "convert.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "headrace/mr/foreign.hpp"
#include "memory.hpp"

namespace headrace::python {

using mr::ForeignAllocator;
using Order = ForeignAllocator::Order;

namespace {

// Filled once, before any hook is installed. The libraries free memory until the process ends.
std::deque<ForeignAllocator>& lenders() {
  static auto& all = *new std::deque<ForeignAllocator>;
  return all;
}

nb::list serve(const std::string& backend) {
  if (lenders().empty()) {
    const Device first(backend);
    for (const Device& device : devices()) {
      if (device.backend() == first.backend()) lenders().emplace_back(device);
    }
  }
  nb::list ordinals;
  for (const ForeignAllocator& each : lenders()) ordinals.append(each.device().ordinal());
  return ordinals;
}

ForeignAllocator& lender(int ordinal) {
  for (ForeignAllocator& each : lenders()) {
    if (each.device().ordinal() == ordinal) return each;
  }
  throw ValueError(detail::concat("Headrace lends no memory on device ", ordinal,
                                  ". See headrace.devices() for those that it can use."));
}

std::uint64_t lend(int ordinal, std::size_t bytes, std::uint64_t stream, Order order) {
  ForeignAllocator& from = lender(ordinal);
  return from.allocate(bytes, Stream::from_native(stream, from.device()), order);
}

void take_back(int ordinal, std::uint64_t address, std::uint64_t stream) {
  ForeignAllocator& from = lender(ordinal);
  from.deallocate(address, Stream::from_native(stream, from.device()));
}

void note_use(int ordinal, std::uint64_t address, std::uint64_t stream) {
  ForeignAllocator& from = lender(ordinal);
  from.record_stream(address, Stream::from_native(stream, from.device()));
}

// PyTorch calls these from C++, on any thread, and turns their exceptions into Python's.
namespace torch {

// c10::Error's constructor and c10::OutOfMemoryError's type, if this PyTorch exports them.
void (*construct_error)(void*, std::string, std::shared_ptr<const void>, const void*) = nullptr;
std::type_info* out_of_memory_type = nullptr;

// Programs and PyTorch's own cuDNN code recover from that one type, which adds nothing to its base.
[[noreturn]] void throw_out_of_memory(const std::string& message) {
  constexpr std::size_t ample_size = 1024;
  if (construct_error == nullptr || out_of_memory_type == nullptr || !_GLIBCXX_USE_CXX11_ABI) {
    throw std::runtime_error(message);
  }
  void* error = abi::__cxa_allocate_exception(ample_size);
  construct_error(error, message, nullptr, nullptr);
  abi::__cxa_throw(error, out_of_memory_type,
                   [](void* thrown) { static_cast<std::exception*>(thrown)->~exception(); });
}

std::uint64_t allocate(std::size_t bytes, int ordinal, std::uint64_t stream) {
  try {
    return lend(ordinal, bytes, stream, Order::stream);
  } catch (const OutOfMemoryError& error) {
    throw_out_of_memory(std::string("CUDA out of memory. ") + error.what());
  }
}

// For a MemPool. Null makes PyTorch empty its cache and try again.
std::uint64_t allocate_segment(std::size_t bytes, int ordinal, std::uint64_t stream) {
  try {
    return lend(ordinal, bytes, stream, Order::segment);
  } catch (const OutOfMemoryError&) {
    return 0;
  }
}

void deallocate(std::uint64_t address, std::size_t, int ordinal, std::uint64_t stream) noexcept {
  try {
    if (address != 0) take_back(ordinal, address, stream);
  } catch (const std::exception&) {
    // The driver has failed or gone, or the process was forked. The block stays lent.
  }
}

void deallocate_segment(std::uint64_t address, std::size_t bytes, int ordinal,
                        std::uint64_t) noexcept {
  deallocate(address, bytes, ordinal, 0);
}

void record_stream(std::uint64_t address, std::uint64_t stream) {
  for (ForeignAllocator& each : lenders()) {
    if (each.lends(address)) return note_use(each.device().ordinal(), address, stream);
  }
}

void empty_cache() {
  for (ForeignAllocator& each : lenders()) each.trim();
}

// PyTorch also passes a filter for streams, which the caller destroys.
void begin_graph(int ordinal, mr::GraphId id) { mr::begin_graph(lender(ordinal).device(), id); }
void end_graph(int ordinal, mr::GraphId id) { mr::end_graph(lender(ordinal).device(), id); }
void release_graph(int ordinal, mr::GraphId id) { mr::release_graph(lender(ordinal).device(), id); }

nb::dict functions(std::uintptr_t error_constructor, std::uintptr_t error_type) {
  construct_error = reinterpret_cast<decltype(construct_error)>(error_constructor);
  out_of_memory_type = reinterpret_cast<std::type_info*>(error_type);
  nb::dict table;
  const auto add = [&table](const char* name, auto* function) {
    table[name] = reinterpret_cast<std::uintptr_t>(function);
  };
  add("allocate", allocate);
  add("deallocate", deallocate);
  add("allocate_segment", allocate_segment);
  add("deallocate_segment", deallocate_segment);
  add("record_stream", record_stream);
  add("empty_cache", empty_cache);
  add("begin_graph", begin_graph);
  add("end_graph", end_graph);
  add("release_graph", release_graph);
  return table;
}

}  // namespace torch
}  // namespace

void bind_memory_hooks(nb::module_& m) {
  m.def("_serve", serve);
  m.def("_lend", [](int ordinal, std::size_t bytes, std::uint64_t stream, bool ordered) {
    return lend(ordinal, bytes, stream, ordered ? Order::stream : Order::none);
  });
  m.def("_take_back", take_back);
  m.def("_note_use", note_use);
  m.def("_release_unannounced_graphs", [] {
    for (const ForeignAllocator& each : lenders()) mr::release_unannounced_graphs(each.device());
  });
  m.def("_torch_functions", torch::functions);
}

}  // namespace headrace::python
