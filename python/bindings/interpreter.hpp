// Living beside the interpreter: its lock, its shutdown, and its tasks' scopes.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "headrace/scope.hpp"

namespace headrace::python {

namespace nb = nanobind;

/// Holds the GIL, on any thread. It is false if the interpreter is shutting down and this thread
/// can no longer have it.
class Gil {
 public:
  Gil();
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil();
  explicit operator bool() const { return held_; }

 private:
  bool held_ = true;
  bool taken_ = false;
  PyGILState_STATE state_{};
};

/// A reference that any thread may drop, with or without the GIL.
std::shared_ptr<PyObject> keep(nb::object object);

/// What `with` does, for the running thread or task.
void enter_scope(Scope scope);
void exit_scope();
/// Changes the innermost scope in place.
void replace_scope(Scope scope);

/// At exit, the device's callbacks get to finish, and an exception that no one saw is shown.
void finish_at_exit(const Device& device);

}  // namespace headrace::python
