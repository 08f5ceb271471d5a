#include "memory/log_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>
#include <vector>

#include "device/device_state.hpp"

namespace headrace::detail {
namespace {

constexpr int open_flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;

struct Begun {
  std::mutex mutex;
  std::vector<LogFile*> logs;
};

Begun& begun() {
  static auto& all = *new Begun;
  return all;
}

}  // namespace

LogFile::LogFile(std::string name)
    : path(std::move(name)),
      file_(open(path.c_str(), open_flags | O_EXCL, 0666)),
      provisional_(file_ >= 0) {
  if (file_ < 0) file_ = open(path.c_str(), open_flags, 0666);
  if (file_ < 0) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(), "Cannot open the log " + path);
  }
  if (fstat(file_, &status_) != 0) error_ = errno;
}

LogFile::~LogFile() {
  if (provisional_) unlink(path.c_str());
  // A forked child may have inherited the lock from a thread that it does not have.
  if (!forked()) {
    const std::lock_guard lock(begun().mutex);
    std::erase(begun().logs, this);
  }
  close(file_);
}

void LogFile::begin() {
  provisional_ = false;
  // A terminal or a pipe loses nothing, so logs can share one.
  if (!S_ISREG(status_.st_mode) || forked()) return;
  const std::lock_guard lock(begun().mutex);
  for (LogFile* other : begun().logs) {
    if (other->status_.st_dev != status_.st_dev || other->status_.st_ino != status_.st_ino)
      continue;
    const std::lock_guard writing(other->mutex_);
    other->ended_ = true;
  }
  begun().logs.push_back(this);
  if (ftruncate(file_, 0) != 0) error_ = errno;
}

// After a gap, later lines would mislead.
void LogFile::write(std::string_view line) noexcept {
  if (forked()) return;
  const std::lock_guard lock(mutex_);
  while (!line.empty() && error_ == 0 && !ended_) {
    const ssize_t written = ::write(file_, line.data(), line.size());
    if (written >= 0) {
      line.remove_prefix(written);
    } else if (errno != EINTR) {
      error_ = errno;
    }
  }
}

}  // namespace headrace::detail
