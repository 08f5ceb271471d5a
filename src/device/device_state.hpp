#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <string>

#include "base/backlog.hpp"
#include "device/backend.hpp"
#include "device/call.hpp"
#include "headrace/device.hpp"

namespace headrace::detail {

inline constexpr std::size_t max_devices = 256;

/// One device of a back end. It lasts as long as the process, and is opened at first use.
class DeviceState {
 public:
  /// Null past max_devices.
  static DeviceState* create(Backend& backend, int ordinal, const hr_device_info& info);

  hr_device* handle() {
    if (!open_.load(std::memory_order_acquire)) open();
    return handle_;
  }
  hr_stream* default_stream() {
    handle();
    return default_stream_;
  }

  bool has(std::uint64_t flag) const { return (info.flags & flag) != 0; }
  bool offers(MemoryKind kind) const;
  /// Whether its streams can wait for that device's events, and copy its memory.
  bool reaches(const DeviceState& other) const {
    return &other == this ||
           (&other.backend == &backend && has(HR_DEVICE_PEER) && other.has(HR_DEVICE_PEER));
  }
  bool host_can_access(MemoryKind kind) const {
    return kind != MemoryKind::device || has(HR_DEVICE_HOST_ACCESSIBLE);
  }

  void check(hr_status status, const char* action) const {
    if (status != HR_OK) [[unlikely]] {
      fail(status, name, action);
    }
  }
  /// As check, but HR_NOT_READY is an answer.
  bool check_ready(hr_status status, const char* action) const {
    if (status == HR_NOT_READY) return false;
    check(status, action);
    return true;
  }

  /// Straight from the driver.
  hr_location allocate(MemoryKind kind, std::uint64_t bytes);
  /// Gives back memory that no queued work uses, without waiting: see free_when_able.
  void free(MemoryKind kind, const hr_location& start, std::uint64_t bytes);

  /// Runs a plug-in call that frees something: now if the driver does that promptly, else at the
  /// next run_slow_frees. A failure is ignored, since it leaves nothing to be done.
  void free_when_able(std::uint64_t bytes, Backlog::Task task);
  /// May wait for the whole device, so it is for calls that may do so anyway.
  void run_slow_frees();

  Backend& backend;
  const Tables& api;
  const int ordinal;
  const std::size_t index;  ///< Among the devices of all back ends.
  const std::string name;
  const hr_device_info info;
  /// Whether a stream that was given back is leased again. Kept here, since it may be set before
  /// the device is opened.
  std::atomic<bool> reuses_streams{true};
  /// Whether it has handed out memory without an address.
  std::atomic<bool> lacks_addresses{false};

 private:
  DeviceState(Backend& owner, int number, std::size_t position, const hr_device_info& described);
  void open();

  std::mutex mutex_;
  std::atomic<bool> open_{false};
  hr_device* handle_ = nullptr;
  hr_stream* default_stream_ = nullptr;
  Backlog slow_frees_;
};

/// The one T that a higher layer keeps for a device, made by T(device) at first use and never
/// destroyed. Two threads may both make one, so that constructor must have no lasting effect.
template <class T>
T& per_device(DeviceState& device) {
  static std::array<std::atomic<T*>, max_devices> table{};
  T* found = table[device.index].load(std::memory_order_acquire);
  if (found != nullptr) [[likely]] {
    return *found;
  }
  auto made = std::make_unique<T>(device);
  return table[device.index].compare_exchange_strong(found, made.get()) ? *made.release() : *found;
}

/// What decides a location's alignment.
inline std::uint64_t position_of(const hr_location& at) {
  return at.address != 0 ? at.address : at.offset;
}

/// The location `bytes` further on.
inline hr_location operator+(hr_location at, std::int64_t bytes) {
  at.offset += bytes;
  if (at.address != 0) at.address += bytes;
  return at;
}

}  // namespace headrace::detail
