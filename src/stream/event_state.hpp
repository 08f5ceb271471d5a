#pragma once

#include <cstdint>
#include <memory>

#include "device/device_state.hpp"

namespace headrace::detail {

/// Whether Ctrl-C may end a wait. It may not while the device uses memory that the caller owns.
enum class Interruptible : bool { no, yes };

/// How long one wait inside a plug-in lasts, between looks for an interrupt.
inline constexpr std::uint64_t wait_slice_ns = 50'000'000;

/// A plug-in's event, taken from the device's spare ones and put back when destroyed.
class EventState {
 public:
  EventState(DeviceState& owner, bool with_timing);
  EventState(const EventState&) = delete;
  EventState& operator=(const EventState&) = delete;
  ~EventState();

  hr_event* handle() const { return handle_; }
  bool done() const;
  void synchronize(Interruptible interruptible) const;

  DeviceState& device;
  const bool timing;

 private:
  /// False if the event is still pending, which may be found before the limit.
  bool wait_for(std::uint64_t limit_ns) const;

  hr_event* handle_ = nullptr;
};

}  // namespace headrace::detail
