// The members of Device that hand out its defaults.
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "headrace/memory.hpp"
#include "runtime/resources.hpp"
#include "stream/afterwards.hpp"
#include "stream/streams.hpp"

namespace headrace {

using namespace detail;

namespace {

const MemoryResource& require_resource(const std::shared_ptr<MemoryResource>& resource) {
  if (resource == nullptr) throw ValueError("The memory resource is null. Pass one.");
  return *resource;
}

}  // namespace

Stream Device::default_stream() const { return Stream(Streams::of(*state_).default_stream()); }

std::shared_ptr<MemoryResource> Device::memory_resource(MemoryKind kind) const {
  return Resources::of(*state_).current(kind);
}

void Device::set_memory_resource(std::shared_ptr<MemoryResource> resource) const {
  if (const Device& theirs = require_resource(resource).device(); theirs != *this) {
    throw ValueError(concat("The memory resource is of ", theirs.name(), ", so it cannot serve ",
                            name(), ". Make one for ", name(), "."));
  }
  Resources::of(*state_).replace(MemoryKind::device, std::move(resource));
}

void set_resource_for_kind(std::shared_ptr<MemoryResource> resource) {
  const MemoryResource& given = require_resource(resource);
  Resources::of(given.device().state()).replace(given.kind(), std::move(resource));
}

bool is_current(const MemoryResource& resource) {
  return Resources::of(resource.device().state()).existing(MemoryKind::device).get() == &resource;
}

MemoryStats Device::memory_stats(MemoryKind kind) const {
  Afterwards::of(*state_).collect();
  if (const std::optional<MemoryStats> stats = memory_resource(kind)->stats()) return *stats;
  throw UnsupportedError(concat("The memory resource of ", name(),
                                " keeps no figures. Wrap it in a StatisticsResourceAdaptor."));
}

void Device::trim() const { Resources::of(*state_).trim(); }

}  // namespace headrace
