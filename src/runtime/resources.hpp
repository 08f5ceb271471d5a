#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "base/spin_lock.hpp"
#include "device/device_state.hpp"
#include "headrace/memory_resource.hpp"
#include "headrace/mr/counter.hpp"

namespace headrace::detail {

/// A device's current resource for each kind of memory that a buffer may ask for.
class Resources {
 public:
  using Resource = std::shared_ptr<MemoryResource>;
  using Recipe = std::function<Resource()>;

  explicit Resources(DeviceState& device) : device_(device) {}
  static Resources& of(DeviceState& device) { return per_device<Resources>(device); }

  Resource current(MemoryKind kind);
  /// Null if it has not been made yet.
  Resource existing(MemoryKind kind) {
    const std::lock_guard lock(lock_);
    return slot(kind).current;
  }
  /// The current one, inside an adaptor for each watcher.
  Resource for_new_blocks(MemoryKind kind) {
    for (;; current(kind)) {
      const std::lock_guard lock(lock_);
      if (const Resource& watched = slot(kind).watched) [[likely]] {
        return watched;
      }
    }
  }

  /// If `resource` is null, `recipe` makes one at the next use; if that is too, the default serves.
  void replace(MemoryKind kind, Resource resource, Recipe recipe = nullptr);
  void add_watcher(MemoryKind kind, std::shared_ptr<mr::AllocationCounter> counter);
  void remove_watcher(MemoryKind kind, const std::shared_ptr<mr::AllocationCounter>& counter);

  /// Trims the resources that exist, and every pool.
  void trim();

 private:
  struct Slot {
    Resource current;
    Resource watched;
    std::shared_ptr<const Recipe> recipe;
    std::vector<std::shared_ptr<mr::AllocationCounter>> watchers;
  };

  Slot& slot(MemoryKind kind) { return slots_[static_cast<std::size_t>(kind)]; }
  /// Needs the lock, and that the caller keeps the former `current` alive.
  static void rewrap(Slot& slot);

  Device device_;
  SpinLock lock_;
  std::array<Slot, 3> slots_;
};

}  // namespace headrace::detail
