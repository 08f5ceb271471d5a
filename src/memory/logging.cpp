#include "headrace/mr/logging.hpp"

#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <system_error>

#include "headrace/error.hpp"
#include "memory/block_identity.hpp"
#include "memory/log_file.hpp"
#include "stream/stream_state.hpp"

namespace headrace::mr {

using namespace detail;

namespace {

// The default stream is 0, as in the logs of other libraries.
std::uint64_t stream_number(const Stream& stream) noexcept {
  try {
    return stream.state().index == 0 ? 0 : stream.ptr();
  } catch (const std::exception&) {
    return stream.state().index;
  }
}

}  // namespace

std::string resolve_log_path(const std::string& path) {
  for (const char* given :
       {path.c_str(), static_cast<const char*>(std::getenv("HEADRACE_LOG_FILE")),
        static_cast<const char*>(std::getenv("RMM_LOG_FILE"))}) {
    if (given != nullptr && *given != '\0') return std::filesystem::absolute(given);
  }
  throw ValueError("Logging needs a file. Pass log_file_name, or set HEADRACE_LOG_FILE.");
}

LoggingResourceAdaptor::LoggingResourceAdaptor(const std::shared_ptr<MemoryResource>& upstream,
                                               const std::string& path)
    : LoggingResourceAdaptor(upstream, std::make_unique<LogFile>(resolve_log_path(path))) {}

LoggingResourceAdaptor::LoggingResourceAdaptor(const std::shared_ptr<MemoryResource>& upstream,
                                               std::unique_ptr<LogFile> file)
    : ResourceAdaptor(upstream), file_(std::move(file)) {
  file_->begin();
  file_->write(std::string(log_header) + "\n");
}

LoggingResourceAdaptor::~LoggingResourceAdaptor() = default;

const std::string& LoggingResourceAdaptor::path() const { return file_->path; }

// A free is logged before it happens and a request after, so no address is live twice in the log.
Block LoggingResourceAdaptor::allocate(std::size_t bytes, const Stream& stream) {
  try {
    const Block block = upstream()->allocate(bytes, stream);
    log("allocate", identity_of(block), bytes, stream);
    return block;
  } catch (const std::exception&) {
    log("allocate failure", 0, bytes, stream);
    throw;
  }
}

void LoggingResourceAdaptor::deallocate(const Block& block, const Stream& stream) noexcept {
  log("free", identity_of(block), block.size, stream);
  upstream()->deallocate(block, stream);
}

void LoggingResourceAdaptor::log(const char* action, std::uint64_t pointer, std::uint64_t size,
                                 const Stream& stream) noexcept {
  if (forked()) return;
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  tm local{};
  localtime_r(&now.tv_sec, &local);
  char line[160];
  const int length = std::snprintf(
      line, sizeof line, "%d,%02d:%02d:%02d.%06ld,%s,0x%" PRIx64 ",%" PRIu64 ",0x%" PRIx64 "\n",
      gettid(), local.tm_hour, local.tm_min, local.tm_sec, now.tv_nsec / 1000, action, pointer,
      size, stream_number(stream));
  file_->write({line, static_cast<std::size_t>(length)});
}

void LoggingResourceAdaptor::flush() const {
  if (const int error = file_->error(); error != 0) {
    throw std::system_error(error, std::generic_category(), "The log " + path() + " ends early");
  }
}

}  // namespace headrace::mr
