// The members of Device that hand out its defaults.
#include <array>

#include "headrace/mr/direct.hpp"
#include "stream/streams.hpp"

namespace headrace {

using namespace detail;

namespace {

struct Resources {
  explicit Resources(DeviceState&) {}
  SpinLock lock;
  std::array<std::shared_ptr<MemoryResource>, 3> by_kind;
};

}  // namespace

Stream Device::default_stream() const { return Stream(Streams::of(*state_).default_stream()); }

std::shared_ptr<MemoryResource> Device::memory_resource(MemoryKind kind) const {
  auto& resources = per_device<Resources>(*state_);
  const std::lock_guard lock(resources.lock);
  auto& resource = resources.by_kind.at(static_cast<std::size_t>(kind));
  if (resource == nullptr) resource = std::make_shared<mr::DirectMemoryResource>(*this, kind);
  return resource;
}

}  // namespace headrace
