#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "devices.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/embedding.hpp"
#include "headrace/plugins.hpp"

namespace headrace::testing {

std::vector<std::string> device_names(bool with_kernels) {
  load_plugin(TEST_PLUGIN_FOLDER "/libheadrace_discrete.so");
  load_plugin(TEST_PLUGIN_FOLDER "/libheadrace_minimal.so");
  std::vector<std::string> names;
  for (const Device& device : devices()) {
    if (!with_kernels || std::ranges::count(device.capabilities(), "kernels") != 0)
      names.push_back(device.name());
  }
  return names;
}

TEST(Devices, EveryRequiredBackEndHasOne) {
  const char* required = std::getenv("HEADRACE_REQUIRE");
  std::istringstream list(required != nullptr && *required != '\0' ? required : "host");
  for (std::string backend; std::getline(list >> std::ws, backend, ',');) {
    EXPECT_EQ(Device(backend).backend(), backend);
  }
}

}  // namespace headrace::testing

int main(int argc, char** argv) {
  headrace::add_package_folder(PACKAGE_FOLDER);
  ::testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  std::printf("Devices covered: %s\n",
              headrace::detail::join(headrace::testing::device_names(false)).c_str());
  return status;
}
