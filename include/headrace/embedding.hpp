#pragma once

#include <string>

namespace headrace {

class Scope;

/// How the core cooperates with an interpreter that has a global lock. Any entry may be null, and
/// each may be called on any thread, with or without that lock.
struct Embedding {
  /// Gives up the lock before a call that can wait. Returns null if this thread does not hold it.
  void* (*unlock)() = nullptr;
  /// Takes the lock again, given what `unlock` returned.
  void (*relock)(void* token) = nullptr;
  /// Called now and then during a long wait; throws to end it.
  void (*check_interrupt)() = nullptr;
  /// The running task's scope, or null. It must stay valid until the task changes it.
  const Scope* (*scope)() = nullptr;
  /// Shows a warning; may throw. Without it, warnings go to standard error.
  void (*warn)(const std::string& message) = nullptr;
};

/// Call once, before other threads use the library.
void set_embedding(const Embedding& embedding);

/// Names a folder of installed packages, in which plug-ins may look for a vendor's libraries.
void add_package_folder(const std::string& folder);

}  // namespace headrace
