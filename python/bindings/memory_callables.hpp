// Python's functions, as memory resources call them.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "headrace/mr/callback.hpp"

namespace headrace::python {

namespace nb = nanobind;

/// The Python objects behind one resource, as its handle shows them to the cycle collector.
/// Every member function needs the GIL.
class Referents {
 public:
  /// A list of the one function, which drop_callables or the collector empties.
  using Callable = std::shared_ptr<PyObject>;

  Referents() = default;
  Referents(const Referents&) = delete;
  Referents& operator=(const Referents&) = delete;
  ~Referents();

  /// The result is for the resource alone to own.
  Callable hold(nb::handle function);
  /// The handle accounts for all of the resource's present owners, for as long as it lives.
  void belong_to(const std::shared_ptr<MemoryResource>& resource);
  /// The resource owns that of `handle` once, and does not call it when destroyed.
  void adapt(nb::handle handle, Referents& upstream);
  int traverse(visitproc visit, void* arg) const;

 private:
  /// Whether only handles can reach the resource: no device, live block or pool.
  bool unused() const;

  std::weak_ptr<MemoryResource> resource_;
  long handle_owners_ = 0;
  std::vector<nb::object> boxes_;
  nb::object upstream_handle_;
  Referents* upstream_ = nullptr;
  std::vector<const Referents*> adaptors_;
};

mr::CallbackMemoryResource::Allocate as_allocate(Referents::Callable function);
mr::CallbackMemoryResource::Deallocate as_deallocate(Referents::Callable function);
std::function<bool(std::size_t)> as_failure_callback(Referents::Callable function);
/// On a thread that Python does not know, it gives the native stack instead.
std::function<std::string()> as_locator(Referents::Callable function);

/// For exit. A device keeps its resource for ever, and a function would keep its module's objects.
void drop_callables();

}  // namespace headrace::python
