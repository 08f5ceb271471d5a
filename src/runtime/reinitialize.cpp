#include <algorithm>
#include <filesystem>
#include <mutex>

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "headrace/memory.hpp"
#include "headrace/mr/direct.hpp"
#include "headrace/mr/limiting.hpp"
#include "headrace/mr/logging.hpp"
#include "headrace/scope.hpp"
#include "headrace/stream_pool.hpp"
#include "memory/log_file.hpp"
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
  return resource;
}

// Threads may race to a device's first use. They get one log, since a second would end the first.
Resources::Recipe recipe_for(const MemoryConfig& config, const Device& device) {
  struct Log {
    std::mutex mutex;
    Resources::Resource adaptor;
  };
  return [config, device, log = std::make_shared<Log>()] {
    Resources::Resource resource = build(config, device);
    if (!config.logging) return resource;
    const std::lock_guard lock(log->mutex);
    if (log->adaptor == nullptr) {
      log->adaptor = std::make_shared<mr::LoggingResourceAdaptor>(resource, config.log_file_name);
    }
    return log->adaptor;
  };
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
  std::vector<std::unique_ptr<LogFile>> logs;
  for (const Device& device : now) {
    built.push_back(build(settled, device));
    if (!config.logging) continue;
    logs.push_back(std::make_unique<LogFile>(
        logs.empty() ? settled.log_file_name : with_own_log(settled, device).log_file_name));
  }

  // Nothing is refused from here on.
  for (std::size_t i = 0; i < logs.size(); ++i) {
    built[i] = std::make_shared<mr::LoggingResourceAdaptor>(built[i], std::move(logs[i]));
  }
  for (const Device& device : config.devices ? now : devices()) {
    Resources& resources = Resources::of(device.state());
    if (const auto found = std::ranges::find(now, device); found != now.end()) {
      resources.replace(MemoryKind::device, built[found - now.begin()]);
    } else {
      const MemoryConfig own = within_abilities(with_own_log(settled, device), device.state());
      resources.replace(MemoryKind::device, nullptr, recipe_for(own, device));
    }
    resources.replace(MemoryKind::pinned, nullptr);
    resources.replace(MemoryKind::managed, nullptr);
    if (config.stream_pool_size) set_stream_pool_size(device, *config.stream_pool_size);
    device.state().run_slow_frees();
  }
}

}  // namespace headrace
