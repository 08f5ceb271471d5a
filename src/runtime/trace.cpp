#include "headrace/trace.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "memory/traced_memory.hpp"
#include "runtime/resources.hpp"
#include "stream/command_entry.hpp"
#include "stream/timed_commands.hpp"
#include "trace/trace_file.hpp"

namespace headrace {

using namespace detail;

namespace {

// For resources that keep no figures: the bytes allocated while tracing, less those freed.
struct TracedBytes {
  explicit TracedBytes(DeviceState& /*device*/) {}
  std::array<std::atomic<std::int64_t>, 3> by_kind{};
};

void write_counters(DeviceState& device, MemoryKind kind, std::int64_t change) noexcept {
  try {
    const auto resource = Resources::of(device).existing(kind);
    const std::optional<MemoryStats> stats = resource ? resource->stats() : std::nullopt;
    std::atomic<std::int64_t>& traced =
        per_device<TracedBytes>(device).by_kind.at(static_cast<std::size_t>(kind));
    add_to_traces(track_of_thread(device), {"memory", concat(name_of(kind), " memory"),
                                            stats ? concat(R"("live":)", stats->live_bytes,
                                                           R"(,"reserved":)", stats->reserved_bytes)
                                                  : concat(R"("change":)", traced += change),
                                            TraceEntry::Shape::counter});
  } catch (const std::exception&) {
    // A missing sample must not fail an allocation, or a destructor.
  }
}

std::atomic<Trace*> process_trace{nullptr};

// A child process inherits the variable, and must not write over its parent's file.
bool begin_process_trace() {
  sample_memory = write_counters;
  const char* named = std::getenv("HEADRACE_TRACE");
  if (named == nullptr || *named == '\0') return false;
  try {
    try {
      process_trace = new Trace(named);
    } catch (const ValueError&) {
      std::filesystem::path own(named);
      own.replace_extension(concat(".", getpid(), own.extension().string()));
      process_trace = new Trace(own);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "headrace: HEADRACE_TRACE is ignored. %s\n", error.what());
    return false;
  }
  before_first_timing = [] { std::atexit(finish_process_trace); };
  return std::atexit(finish_process_trace) == 0;
}

[[maybe_unused]] const bool process_is_traced = begin_process_trace();

// The file is completed whatever becomes of the wait.
void close_trace(const std::unique_ptr<TraceFile>& file) {
  detach_trace(*file);
  if (!tracing()) forget_timed_commands();
  file->close();
}

}  // namespace

Trace::Trace(const std::string& path) : process_(getpid()) {
  require_usable();
  file_ = TraceFile::open(path);
  if (file_ == nullptr) {
    throw ValueError(concat("Another trace is writing ", path, ". Give this one its own file."));
  }
  attach_trace(*file_);
}

Trace::~Trace() {
  if (file_ == nullptr || process_ != getpid()) return;
  try {
    finish_timed_commands(/*wait=*/false);
    close_trace(file_);
  } catch (const std::exception&) {
    // Only finish can report a failure to write.
  }
}

void Trace::finish() {
  if (file_ == nullptr || process_ != getpid()) return;
  const std::exception_ptr failure = finish_timed_commands(/*wait=*/true);
  close_trace(std::exchange(file_, nullptr));
  if (failure) std::rethrow_exception(failure);
}

void abandon_process_trace() { delete process_trace.exchange(nullptr); }

void finish_process_trace() {
  const std::unique_ptr<Trace> trace(process_trace.exchange(nullptr));
  try {
    if (trace != nullptr) trace->finish();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "headrace: %s\n", error.what());
  }
}

}  // namespace headrace
