#include <algorithm>
#include <filesystem>

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "headrace/memory.hpp"
#include "headrace/mr/direct.hpp"
#include "headrace/mr/limiting.hpp"
#include "headrace/mr/logging.hpp"
#include "headrace/scope.hpp"
#include "headrace/stream_pool.hpp"
#include "runtime/resources.hpp"

namespace headrace {

using namespace detail;

namespace {

Resources::Resource build(const MemoryConfig& config, const Device& device) {
  const MemoryKind kind = config.managed_memory ? MemoryKind::managed : MemoryKind::device;
  mr::PoolOptions options{.backing = config.backing};
  if (config.initial_pool_size) {
    options.initial_size = bytes_of(*config.initial_pool_size, device, "initial_pool_size");
  }
  if (config.maximum_pool_size) {
    options.maximum_size = bytes_of(*config.maximum_pool_size, device, "maximum_pool_size");
  }
  Resources::Resource resource;
  if (config.pool_allocator.value_or(!config.managed_memory)) {
    resource = std::make_shared<mr::PoolMemoryResource>(device, kind, options);
  } else {
    resource = std::make_shared<mr::DirectMemoryResource>(device, kind);
    if (options.maximum_size) {
      resource = std::make_shared<mr::LimitingResourceAdaptor>(resource, *options.maximum_size);
    }
  }
  if (!config.logging) return resource;
  return std::make_shared<mr::LoggingResourceAdaptor>(resource, config.log_file_name);
}

MemoryConfig with_own_log(MemoryConfig config, const Device& device) {
  std::filesystem::path path = config.log_file_name;
  const std::string suffix =
      concat(".", device.backend(), "-", device.ordinal(), path.extension().string());
  config.log_file_name = path.replace_extension().string() + suffix;
  return config;
}

// A device that no one named is not held to what it cannot do.
MemoryConfig within_abilities(MemoryConfig config, const DeviceState& device) {
  if (!device.offers(MemoryKind::managed)) config.managed_memory = false;
  if (!device.has(HR_DEVICE_VIRTUAL_MEMORY)) config.backing.reset();
  return config;
}

}  // namespace

void reinitialize(const MemoryConfig& config) {
  require_usable();
  if (config.stream_pool_size) check_stream_pool_size(*config.stream_pool_size);
  MemoryConfig settled = config;
  if (config.logging) settled.log_file_name = mr::resolve_log_path(config.log_file_name);

  std::vector<Device> now;
  for (const Device& device : config.devices ? *config.devices : std::vector{current_device()}) {
    if (std::ranges::count(now, device) == 0) now.push_back(device);
  }
  std::vector<Resources::Resource> built;
  built.reserve(now.size());
  for (const Device& device : now) {
    built.push_back(build(built.empty() ? settled : with_own_log(settled, device), device));
  }

  for (const Device& device : config.devices ? now : devices()) {
    Resources& resources = Resources::of(device.state());
    if (const auto found = std::ranges::find(now, device); found != now.end()) {
      resources.replace(MemoryKind::device, built[found - now.begin()]);
    } else {
      const MemoryConfig own = within_abilities(with_own_log(settled, device), device.state());
      resources.replace(MemoryKind::device, nullptr, [own, device] { return build(own, device); });
    }
    resources.replace(MemoryKind::pinned, nullptr);
    resources.replace(MemoryKind::managed, nullptr);
    if (config.stream_pool_size) set_stream_pool_size(device, *config.stream_pool_size);
    device.state().run_slow_frees();
  }
}

}  // namespace headrace
