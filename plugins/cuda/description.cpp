#include "cuda/description.hpp"

#include <cctype>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>

#include "cuda/device.hpp"
#include "cuda/driver.hpp"
#include "cuda/errors.hpp"
#include "cuda/virtual_memory.hpp"

namespace headrace::plugin::cuda {
namespace {

// DLPack's kDLCUDA, kDLCUDAHost and kDLCUDAManaged, and its number for the legacy default stream.
constexpr int32_t dlpack_cuda = 2;
constexpr int32_t dlpack_cuda_host = 3;
constexpr int32_t dlpack_cuda_managed = 13;
constexpr int32_t dlpack_legacy_stream = 1;

int32_t numa_node(std::string bus_id) {
  for (char& c : bus_id) c = static_cast<char>(std::tolower(c));
  int32_t node = -1;
  return std::ifstream("/sys/bus/pci/devices/" + bus_id + "/numa_node") >> node ? node : -1;
}

void describe_identity(CUdevice device, hr_device_info& info) {
  check(driver.cuDeviceGetName(info.name, sizeof info.name - 1, device), "read the GPU's name");
  std::snprintf(info.vendor, sizeof info.vendor, "NVIDIA");
  CUuuid uuid;
  check(driver.cuDeviceGetUuid(&uuid, device), "read the GPU's UUID");
  std::memcpy(info.uuid, uuid.bytes, sizeof info.uuid);
  if (driver.cuDeviceGetPCIBusId(info.pci_bus_id, sizeof info.pci_bus_id - 1, device) ==
      CUDA_SUCCESS) {
    info.numa_node = numa_node(info.pci_bus_id);
  }
}

void describe_processors(CUdevice device, hr_device_info& info) {
  const auto get = [&](CUdevice_attribute attribute) {
    return device_attribute(device, attribute);
  };
  const int major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const int minor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  std::snprintf(info.architecture, sizeof info.architecture, "sm_%d%d", major, minor);
  info.multiprocessors = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  info.warp_size = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  info.max_threads_per_block = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  info.max_block[0] = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  info.max_block[1] = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y);
  info.max_block[2] = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
  info.max_grid[0] = get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  info.max_grid[1] = get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y);
  info.max_grid[2] = get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
  info.max_shared_memory = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);

  // The driver does not report a multiprocessor's float lanes. Each does a multiply and an add.
  const bool narrow = major == 7 || ((major == 6 || major == 8) && minor == 0);
  const double gigahertz = get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1e6;
  info.gflops = 2 * gigahertz * (narrow ? 64 : 128) * info.multiprocessors;
}

void describe_memory(CUdevice device, hr_device_info& info) {
  size_t total = 0;
  check(driver.cuDeviceTotalMem(&total, device), "read the size of the GPU's memory");
  info.total_memory = total;
  info.page_size = virtual_page_size(device);
  // Memory transfers on both edges of its clock.
  const double hertz = device_attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) * 1e3;
  info.memory_bandwidth =
      2 * hertz * device_attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
}

uint64_t feature_flags(CUdevice device) {
  const auto flag = [&](CUdevice_attribute attribute, uint64_t value) {
    return device_attribute(device, attribute) ? value : 0;
  };
  return flag(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, HR_DEVICE_PINNED_MEMORY) |
         flag(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, HR_DEVICE_MANAGED_MEMORY) |
         flag(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, HR_DEVICE_NATIVE_ALLOCATOR) |
         flag(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, HR_DEVICE_COOPERATIVE_LAUNCH) |
         flag(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, HR_DEVICE_CLUSTER_LAUNCH);
}

}  // namespace

void device_describe(int32_t ordinal, hr_device_info* info) {
  const CUdevice device = device_handle(ordinal);
  describe_identity(device, *info);
  describe_processors(device, *info);
  describe_memory(device, *info);
  info->flags = feature_flags(device) | (info->page_size ? HR_DEVICE_VIRTUAL_MEMORY : 0);
  info->dlpack_id = ordinal;
  info->dlpack_type = dlpack_cuda;
  info->dlpack_pinned_type = dlpack_cuda_host;
  info->dlpack_managed_type = dlpack_cuda_managed;
  info->dlpack_default_stream = dlpack_legacy_stream;
}

}  // namespace headrace::plugin::cuda
