// How the core reads a plug-in's tables, whatever their size.
#include "device/tables.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstddef>

#include "device/device_state.hpp"
#include "headrace/error.hpp"

namespace headrace::detail {
namespace {

hr_plugin host_table() { return Device("host").state().api.required; }

TEST(Tables, OneThatIsCutShortIsRefused) {
  for (std::size_t size = 0; size < sizeof(hr_plugin); ++size) {
    hr_plugin table = host_table();
    table.struct_size = size;
    EXPECT_THROW(Tables{&table}, PluginError) << size;
  }
}

TEST(Tables, ALongerOneIsRead) {
  struct {
    hr_plugin table;
    std::array<void*, 4> newer;
  } longer{host_table(), {}};
  longer.table.struct_size = sizeof longer;
  longer.table.abi_minor = HR_ABI_MINOR + 1;
  EXPECT_EQ(Tables(&longer.table).required.event_query, longer.table.event_query);
}

TEST(Tables, AnotherMajorVersionIsRefused) {
  hr_plugin table = host_table();
  table.abi_major = HR_ABI_MAJOR + 1;
  EXPECT_THROW(Tables{&table}, PluginError);
}

TEST(Tables, AnExtensionWithoutARequiredEntryIsAbsent) {
  hr_plugin table = host_table();
  table.extension = [](const char* name) -> const void* {
    static hr_kernel_extension kernels = Device("host").state().api.kernels;
    kernels.struct_size = offsetof(hr_kernel_extension, launch);
    return std::string_view(name) == HR_KERNEL_EXTENSION ? &kernels : nullptr;
  };
  EXPECT_EQ(Tables(&table).kernels.load, nullptr);
}

}  // namespace
}  // namespace headrace::detail
