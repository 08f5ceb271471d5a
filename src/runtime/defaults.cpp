// The members of Device that hand out its defaults.
#include <array>

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "headrace/mr/direct.hpp"
#include "headrace/mr/pool.hpp"
#include "memory/pool_state.hpp"
#include "stream/streams.hpp"

namespace headrace {

using namespace detail;

namespace {

struct Resources {
  explicit Resources(DeviceState&) {}
  SpinLock lock;
  std::array<std::shared_ptr<MemoryResource>, 3> by_kind;
};

// Managed pages remember where they were last used, which a pool would pass to their next user.
std::shared_ptr<MemoryResource> make_default(const Device& device, MemoryKind kind) {
  if (kind == MemoryKind::managed) return std::make_shared<mr::DirectMemoryResource>(device, kind);
  return std::make_shared<mr::PoolMemoryResource>(device, kind);
}

}  // namespace

Stream Device::default_stream() const { return Stream(Streams::of(*state_).default_stream()); }

std::shared_ptr<MemoryResource> Device::memory_resource(MemoryKind kind) const {
  auto& resources = per_device<Resources>(*state_);
  const std::lock_guard lock(resources.lock);
  auto& resource = resources.by_kind.at(static_cast<std::size_t>(kind));
  if (resource == nullptr) resource = make_default(*this, kind);
  return resource;
}

void Device::set_memory_resource(std::shared_ptr<MemoryResource> resource) const {
  auto& resources = per_device<Resources>(*state_);
  const std::lock_guard lock(resources.lock);
  resources.by_kind.at(static_cast<std::size_t>(resource->kind())).swap(resource);
}

MemoryStats Device::memory_stats(MemoryKind kind) const {
  return memory_resource(kind)->stats().value();
}

void Device::trim() const { trim_pools(*state_); }

}  // namespace headrace
