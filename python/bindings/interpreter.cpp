#include "interpreter.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "areas.hpp"
#include "headrace/embedding.hpp"
#include "headrace/error.hpp"

namespace headrace::python {
namespace {

unsigned long main_thread = 0;
PyObject* scope_variable = nullptr;  // A ContextVar, which holds a capsule of a Frame.

struct Frame {
  const void* owner;  // Null for Device.use().
  std::variant<Device, Stream> current;
  Scope scope;
  nb::object outer;
};

struct {
  std::vector<Device> devices;
  pid_t process = 0;
  std::atomic<int> running{0};
} with_callbacks;

bool finalizing() {
#if PY_VERSION_HEX >= 0x030D0000
  return Py_IsFinalizing() != 0;
#else
  return _Py_IsFinalizing() != 0;
#endif
}

bool holds_gil() {
#if PY_VERSION_HEX >= 0x030D0000
  return PyThreadState_GetUnchecked() != nullptr;
#elif PY_VERSION_HEX >= 0x030C0000
  return _PyThreadState_UncheckedGet() != nullptr;
#else
  // PyGILState_Check says yes to every thread once the interpreter is gone.
  return PyGILState_Check() != 0 && (!finalizing() || PyGILState_GetThisThreadState() != nullptr);
#endif
}

// A thread that asks for the GIL during shutdown is ended by unwinding, which would abort the
// process at the first destructor. Parking it is as good.
template <class Take>
void take_or_park(Take take) noexcept {
  try {
    take();
  } catch (...) {
    for (;;) pause();
  }
}

void* unlock() { return holds_gil() ? PyEval_SaveThread() : nullptr; }

void relock(void* token) {
  take_or_park([token] { PyEval_RestoreThread(static_cast<PyThreadState*>(token)); });
}

void check_interrupt() {
  if (PyThread_get_thread_ident() != main_thread) return;
  if (const Gil gil; gil && PyErr_CheckSignals() != 0) throw nb::python_error();
}

void warn(const std::string& message) {
  // Unlike PyErr_WarnEx, it takes a driver's text that is not UTF-8.
  if (const Gil gil; gil && PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s", message.c_str()) != 0) {
    throw nb::python_error();
  }
}

nb::object current_frame() {
  PyObject* capsule = nullptr;
  if (PyContextVar_Get(scope_variable, Py_None, &capsule) != 0) throw nb::python_error();
  return nb::steal(capsule);
}

const Frame* frame_in(nb::handle capsule) {
  return capsule.is_none() ? nullptr
                           : static_cast<Frame*>(PyCapsule_GetPointer(capsule.ptr(), nullptr));
}

const Scope* task_scope() {
  const Frame* frame = holds_gil() ? frame_in(current_frame()) : nullptr;
  return frame != nullptr ? &frame->scope : nullptr;
}

void set_frame(nb::handle capsule) {
  if (!nb::steal(PyContextVar_Set(scope_variable, capsule.ptr())).is_valid())
    throw nb::python_error();
}

nb::object frame_within(nb::object outer, const void* owner,
                        const std::variant<Device, Stream>& current) {
  const Frame* around = frame_in(outer);
  const Scope base = around != nullptr ? around->scope : Scope();
  Scope scope = std::visit([&base](const auto& each) { return base.with(each); }, current);
  return nb::capsule(new Frame{owner, current, std::move(scope), std::move(outer)},
                     [](void* frame) noexcept { delete static_cast<Frame*>(frame); });
}

void finish_callbacks() {
  if (with_callbacks.process != getpid()) return;
  while (!with_callbacks.devices.empty()) {
    try {
      with_callbacks.devices.back().synchronize();
    } catch (nb::python_error& error) {
      if (error.matches(PyExc_KeyboardInterrupt)) throw;
      error.discard_as_unraisable("a Headrace stream callback");
      continue;  // Another stream may hold one too.
    } catch (const DeviceError&) {
      // A lost device runs no more callbacks.
    }
    with_callbacks.devices.pop_back();
  }
  // One may have been running as its device was lost.
  while (with_callbacks.running > 0) {
    check_interrupt();
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

Gil::Gil() {
  if (holds_gil()) return;
  held_ = taken_ = !finalizing();
  if (taken_) take_or_park([this] { state_ = PyGILState_Ensure(); });
}

Gil::~Gil() {
  if (!taken_) return;
  // Then the interpreter has taken the GIL back and is ending this thread, as in take_or_park.
  while (finalizing()) pause();
  PyGILState_Release(state_);
}

std::shared_ptr<PyObject> keep(nb::object object) {
  return {object.release().ptr(), [](PyObject* kept) {
            if (const Gil gil; gil) Py_DECREF(kept);
          }};
}

void enter_scope(const void* owner, const std::variant<Device, Stream>& current) {
  set_frame(frame_within(current_frame(), owner, current));
}

void exit_scope(const void* owner) {
  const nb::object innermost = current_frame();
  std::vector<const Frame*> inner;
  const Frame* frame = frame_in(innermost);
  for (; frame != nullptr && frame->owner != owner; frame = frame_in(frame->outer))
    inner.push_back(frame);
  if (frame == nullptr) return;
  if (!inner.empty() && inner.back()->owner == nullptr) inner.pop_back();
  nb::object rest = frame->outer;
  for (; !inner.empty(); inner.pop_back())
    rest = frame_within(std::move(rest), inner.back()->owner, inner.back()->current);
  set_frame(rest);
}

void use_device(const Device& device) {
  const nb::object innermost = current_frame();
  const Frame* frame = frame_in(innermost);
  set_frame(frame_within(frame != nullptr && frame->owner == nullptr ? frame->outer : innermost,
                         nullptr, device));
}

void run_callback(nb::handle function) {
  const Gil gil;
  if (!gil) return;
  ++with_callbacks.running;
  const std::unique_ptr<std::atomic<int>, void (*)(std::atomic<int>*)> done(
      &with_callbacks.running, [](std::atomic<int>* running) { --*running; });
  function();
}

void finish_at_exit(const Device& device) {
  if (std::ranges::count(with_callbacks.devices, device) != 0) return;
  with_callbacks.devices.push_back(device);
  with_callbacks.process = getpid();
}

void bind_interpreter(nb::module_& m) {
  // Asking the threading module would import it, and one that is not imported has started no
  // thread.
  const nb::object threading = nb::steal(PyImport_GetModule(nb::str("threading").ptr()));
  main_thread = threading.is_valid()
                    ? nb::cast<unsigned long>(threading.attr("main_thread")().attr("ident"))
                    : PyThread_get_thread_ident();
  scope_variable = PyContextVar_New("headrace.scope", nullptr);
  if (scope_variable == nullptr) throw nb::python_error();
  set_embedding({unlock, relock, check_interrupt, task_scope, warn});

  m.def("_add_package_folder", [](const nb::bytes& folder) { add_package_folder(folder.c_str()); });
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(finish_callbacks));
}

}  // namespace headrace::python
