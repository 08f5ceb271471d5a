#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "device/tables.hpp"

namespace headrace::detail {

class DeviceState;

/// A loaded plug-in. It is never unloaded, and its driver starts when its devices are first needed.
class Backend {
 public:
  struct Started {
    std::vector<DeviceState*> devices;
    std::string problem;  ///< Why some or all devices are missing.
    bool broken = false;  ///< The driver is present, but failed.
  };

  explicit Backend(const hr_plugin* table) : tables(table), name(tables.required.name) {}

  const Started& start();
  /// Null if it has no usable device with that ordinal.
  DeviceState* device(int ordinal);

  const Tables tables;
  const std::string name;

 private:
  void find_devices();

  std::mutex mutex_;
  std::atomic<bool> ready_{false};
  Started started_;
};

}  // namespace headrace::detail
