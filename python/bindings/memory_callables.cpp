#include "memory_callables.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "convert.hpp"
#include "headrace/error.hpp"
#include "headrace/mr/tracking.hpp"
#include "interpreter.hpp"

namespace headrace::python {
namespace {

using Callable = Referents::Callable;

std::vector<std::weak_ptr<PyObject>>& all_callables() {
  static auto& all = *new std::vector<std::weak_ptr<PyObject>>;
  return all;
}

// Invalid once Python is exiting.
nb::object function_in(const Callable& callable, const Gil& gil) {
  if (!gil || PyList_GET_SIZE(callable.get()) == 0) return {};
  return nb::borrow(PyList_GET_ITEM(callable.get(), 0));
}

}  // namespace

Referents::~Referents() {
  if (upstream_ != nullptr) std::erase(upstream_->adaptors_, this);
}

Callable Referents::hold(nb::handle function) {
  nb::list box;
  box.append(function);
  boxes_.push_back(box);
  Callable callable = keep(std::move(box));
  std::erase_if(all_callables(), [](const auto& each) { return each.expired(); });
  all_callables().push_back(callable);
  return callable;
}

void Referents::belong_to(const std::shared_ptr<MemoryResource>& resource) {
  resource_ = resource;
  handle_owners_ = resource.use_count();
}

void Referents::adapt(nb::handle handle, Referents& upstream) {
  upstream.adaptors_.push_back(this);
  upstream_handle_ = nb::borrow(handle);
  upstream_ = &upstream;
}

bool Referents::unused() const {
  return std::ranges::all_of(adaptors_, &Referents::unused) &&
         resource_.use_count() == handle_owners_ + std::ssize(adaptors_);
}

// Each box has two references: this object's and the resource's. The second is shown only while
// the resource is unused, and otherwise keeps the box alive from outside. The first keeps it alive
// for a reachable handle, even if another thread starts to use the resource during a collection.
int Referents::traverse(visitproc visit, void* arg) const {
  Py_VISIT(upstream_handle_.ptr());
  for (const nb::object& box : boxes_) {
    Py_VISIT(box.ptr());
    if (unused()) Py_VISIT(box.ptr());
  }
  return 0;
}

mr::CallbackMemoryResource::Allocate as_allocate(Callable function) {
  return [callable = std::move(function)](std::size_t bytes, const Stream& stream) {
    const Gil gil;
    const nb::object allocate = function_in(callable, gil);
    if (!allocate) throw Error("A resource written in Python cannot allocate while Python exits.");
    try {
      return nb::cast<std::uint64_t>(allocate(bytes, Stream(stream)));
    } catch (const nb::python_error& error) {
      // A pool or an adaptor above can then make room.
      if (error.matches(PyExc_MemoryError)) throw OutOfMemoryError(nb::str(error.value()).c_str());
      throw;
    }
  };
}

mr::CallbackMemoryResource::Deallocate as_deallocate(Callable function) {
  return [callable = std::move(function)](std::uint64_t address, std::size_t bytes,
                                          const Stream& stream) {
    const Gil gil;
    const nb::object deallocate = function_in(callable, gil);
    if (!deallocate) return;
    const nb::error_scope pending;  // A buffer may be dropped while an exception is on its way.
    try {
      deallocate(address, bytes, Stream(stream));
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(deallocate);
    }
  };
}

std::function<bool(std::size_t)> as_failure_callback(Callable function) {
  return [callable = std::move(function)](std::size_t bytes) {
    const Gil gil;
    const nb::object callback = function_in(callable, gil);
    return callback && nb::cast<bool>(callback(bytes));
  };
}

std::function<std::string()> as_locator(Callable function) {
  return [callable = std::move(function)]() -> std::string {
    if (PyGILState_GetThisThreadState() == nullptr) return mr::native_stack();
    const Gil gil;
    const nb::object locate = function_in(callable, gil);
    return locate ? to_text(locate(), "An origin") : "";
  };
}

void drop_callables() {
  for (const auto& each : std::exchange(all_callables(), {})) {
    if (const Callable callable = each.lock()) nb::handle(callable.get()).attr("clear")();
  }
}

}  // namespace headrace::python
