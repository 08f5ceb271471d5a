// From a buffer to the driver's memory behind it, and from that to what another process can map.
#pragma once

#include "base/descriptor.hpp"
#include "headrace/buffer.hpp"
#include "memory/exportable.hpp"

namespace headrace::detail {

// Each throws a ShareError that says how to get memory that can be shared.

/// An UnsupportedError for a device that can share nothing.
void require_sharing(const DeviceState& device);

/// The memory behind the first byte of a buffer that is not empty.
DriverMemory memory_behind(const Buffer& buffer);

/// An extent of an offer. It is exported at once, so that the exporter learns of a failure and not
/// an importer. An export is slow, so a few such descriptors in the process are kept to be copied.
class OfferedExtent {
 public:
  OfferedExtent(DeviceState& device, const DriverMemory& extent);
  OfferedExtent(OfferedExtent&&) = default;
  OfferedExtent& operator=(OfferedExtent&&) = delete;
  ~OfferedExtent();

  Descriptor descriptor() const;

 private:
  DeviceState& device_;
  DriverMemory extent_;
  Descriptor kept_;
};

hr_share_handle export_allocation(DeviceState& device, const DriverMemory& allocation);

}  // namespace headrace::detail
