#pragma once

#include <vector>

namespace headrace::detail {

class DeviceState;

/// The devices on which an allocation has ever published its address. It starts no back end.
std::vector<DeviceState*> publishing_devices();

}  // namespace headrace::detail
