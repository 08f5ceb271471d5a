#include "device/device_state.hpp"

#include <cmath>
#include <span>

#include "base/json.hpp"
#include "headrace/detail/text.hpp"

namespace headrace::detail {
namespace {

static_assert(static_cast<int>(MemoryKind::pinned) == HR_MEMORY_PINNED &&
              static_cast<int>(MemoryKind::managed) == HR_MEMORY_MANAGED);

// A driver's text may be in another encoding, or cut in the middle of a character.
void mend_text(std::span<char> text) {
  text.back() = '\0';
  for (char* rest = text.data(); *rest != '\0'; rest += utf8_length(rest)) {
    if (utf8_length(rest) == 0) *rest = '?';
  }
}

// Mends each text and figure, and drops the flags whose entries the plug-in lacks.
hr_device_info sanitised(hr_device_info info, const Tables& api) {
  mend_text(info.name);
  mend_text(info.vendor);
  mend_text(info.architecture);
  mend_text(info.pci_bus_id);
  if (!std::isfinite(info.memory_bandwidth)) info.memory_bandwidth = 0;
  if (!std::isfinite(info.gflops)) info.gflops = 0;
  const auto require = [&info](std::uint64_t flags, auto... entries) {
    if (((entries == nullptr) || ...)) info.flags &= ~flags;
  };
  const hr_memory_extension& memory = api.memory;
  require(HR_DEVICE_PINNED_MEMORY | HR_DEVICE_MANAGED_MEMORY, memory.allocate, memory.free);
  require(HR_DEVICE_VIRTUAL_MEMORY, memory.reserve, memory.release, memory.map, memory.unmap);
  if (info.page_size == 0) info.flags &= ~std::uint64_t{HR_DEVICE_VIRTUAL_MEMORY};
  require(HR_DEVICE_NATIVE_ALLOCATOR, memory.allocate_on, memory.free_on, memory.keep);
  return info;
}

}  // namespace

DeviceState* DeviceState::create(Backend& backend, int ordinal, const hr_device_info& info) {
  static std::atomic<std::size_t> count{0};
  const std::size_t index = count++;
  return index < max_devices ? new DeviceState(backend, ordinal, index, info) : nullptr;
}

DeviceState::DeviceState(Backend& owner, int number, std::size_t position,
                         const hr_device_info& described)
    : backend(owner),
      api(owner.tables),
      ordinal(number),
      index(position),
      name(concat(owner.name, ":", number)),
      info(sanitised(described, owner.tables)) {}

void DeviceState::open() {
  require_usable();
  const Unlocked unlocked;
  const std::lock_guard lock(mutex_);
  if (open_) return;
  check(api.required.device_open(ordinal, &handle_, &default_stream_), "open the device");
  open_ = true;
}

bool DeviceState::offers(MemoryKind kind) const {
  if (kind == MemoryKind::device) return true;
  return has(kind == MemoryKind::pinned ? HR_DEVICE_PINNED_MEMORY : HR_DEVICE_MANAGED_MEMORY);
}

hr_location DeviceState::allocate(MemoryKind kind, std::uint64_t bytes) {
  hr_location start{sizeof start};
  const hr_status status = kind == MemoryKind::device
                               ? call_waiting(api.required.allocate, handle(), bytes, &start)
                               : call_waiting(api.memory.allocate, handle(),
                                              static_cast<std::uint32_t>(kind), bytes, &start);
  if (status != HR_OK) {
    fail(status, name, concat("allocate ", size_text(bytes), " of ", name_of(kind), " memory"));
  }
  if (start.address == 0) lacks_addresses = true;
  return start;
}

void DeviceState::free(MemoryKind kind, const hr_location& start, std::uint64_t bytes) {
  free_when_able(bytes, [this, kind, start, bytes] {
    if (kind == MemoryKind::device) {
      api.required.free(handle_, &start, bytes);
    } else {
      api.memory.free(handle_, static_cast<std::uint32_t>(kind), &start, bytes);
    }
  });
}

void DeviceState::free_when_able(std::uint64_t bytes, Backlog::Task task) {
  if (forked()) return;
  if (has(HR_DEVICE_PROMPT_FREE) && !in_callback()) {
    call(std::ref(task));
  } else {
    slow_frees_.add(bytes, std::move(task));
  }
}

void DeviceState::run_slow_frees() {
  require_usable();
  const Unlocked unlocked;
  slow_frees_.run();
}

}  // namespace headrace::detail
