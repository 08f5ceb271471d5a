#include "share/exporting.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>

#include "array/access.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"

namespace headrace::detail {
namespace {

std::atomic<std::uint64_t> kept_descriptors{0};

std::uint64_t most_kept_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<std::uint64_t>(limit.rlim_cur / 16, 64);
}

void check_export(hr_status status, const DeviceState& device) {
  if (status == HR_OK) return;
  if (status == HR_DEVICE_LOST) fail(status, device.name, "share memory");
  throw ShareError(
      concat("Cannot share this memory of ", device.name, ": ", take_plugin_message()));
}

std::string why_not_exportable(const Allocation& allocation) {
  if (allocation.kind != MemoryKind::device) {
    return concat("it is ", name_of(allocation.kind),
                  " memory, which belongs to one process. Copy it into an array with "
                  "memory=\"device\", from a pool that is not managed, and share that.");
  }
  if (allocation.foreign()) {
    return "another library or process allocated it. Share a copy, as in share(array.copy()). For "
           "what a token opened, pass that token on.";
  }
  return "its memory resource takes it from an allocator that cannot export. Allocate it from the "
         "default pool, which headrace.reinitialize() restores, or from a DirectMemoryResource.";
}

}  // namespace

void require_sharing(const DeviceState& device) {
  require_usable();
  const hr_sharing_extension& sharing = device.api.sharing;
  if (sharing.export_extent != nullptr || sharing.export_handle != nullptr) return;
  throw UnsupportedError(concat(device.name,
                                " cannot share memory between processes. Send a copy by pickling "
                                "the object, or move it to a device that can, such as the host."));
}

DriverMemory memory_behind(const Buffer& buffer) {
  const Allocation& allocation = buffer.allocation();
  const std::uint64_t address = location_of(buffer).address;
  const std::optional<DriverMemory> found = Exportable::of(allocation.device).around(address);
  if (found && address + buffer.nbytes() <= found->region.start.address + found->region.size) {
    return *found;
  }
  throw ShareError(concat("Cannot share this memory of ", allocation.device.name, ": ",
                          why_not_exportable(allocation)));
}

OfferedExtent::OfferedExtent(DeviceState& device, const DriverMemory& extent)
    : device_(device), extent_(extent) {
  Descriptor made = descriptor();
  if (++kept_descriptors <= most_kept_descriptors()) {
    kept_ = std::move(made);
  } else {
    --kept_descriptors;
  }
}

OfferedExtent::~OfferedExtent() {
  if (kept_) --kept_descriptors;
}

Descriptor OfferedExtent::descriptor() const {
  // An offer cannot keep memory alive that it was given by a bare address.
  const std::optional<DriverMemory> now = Exportable::of(device_).around(extent_.start.address);
  if (!now || now->extent != extent_.extent || now->size != extent_.size) {
    throw ShareError("Its memory has been freed. Keep the owner alive while a view is shared.");
  }
  if (kept_) {
    if (Descriptor copy{fcntl(kept_.get(), F_DUPFD_CLOEXEC, 0)}) return copy;
  }
  std::int32_t number = -1;
  check_export(call(device_.api.sharing.export_extent, device_.handle(), *extent_.extent, &number),
               device_);
  return Descriptor(number);
}

hr_share_handle export_allocation(DeviceState& device, const DriverMemory& allocation) {
  hr_share_handle handle{};
  check_export(call_waiting(device.api.sharing.export_handle, device.handle(), &allocation.start,
                            allocation.size, &handle),
               device);
  return handle;
}

}  // namespace headrace::detail
