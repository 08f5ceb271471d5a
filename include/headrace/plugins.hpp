#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace headrace {

struct PluginRecord {
  std::string name;
  std::string path;
  std::uint32_t abi_major = 0;
  std::uint32_t abi_minor = 0;
  bool loaded = false;
  /// Why the plug-in was refused or, if it is loaded, why it has no device; else empty.
  std::string reason;
};

/// Every plug-in that was found, refused ones too. Starts each one's driver.
std::vector<PluginRecord> plugins();

/// Loads a plug-in, or finds it already loaded from that path. A refusal is a PluginError.
PluginRecord load_plugin(const std::string& path);

}  // namespace headrace
