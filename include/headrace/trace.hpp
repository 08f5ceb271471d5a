#pragma once

#include <memory>
#include <string>

namespace headrace {

namespace detail {
class TraceFile;
}

/// Records the launches, copies, waits and memory of every thread and device while it lives, as a
/// JSON timeline that Perfetto opens. Traces may overlap.
class Trace {
 public:
  /// A std::system_error if the file cannot be written.
  explicit Trace(const std::string& path);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  /// Without finish, the file is complete but lacks the work that has not finished.
  ~Trace();

  /// Waits for the work that was queued meanwhile, and completes the file. Like any wait, it then
  /// throws a device's failure.
  void finish();

 private:
  std::unique_ptr<detail::TraceFile> file_;
  int process_;  // The child of a fork leaves the file alone.
};

/// Finishes the trace that HEADRACE_TRACE asks for, if any. This happens by itself at exit.
void finish_process_trace();
/// Completes its file without waiting for any work.
void abandon_process_trace();

}  // namespace headrace
