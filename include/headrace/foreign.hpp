#pragma once

#include <optional>

#include "headrace/stream.hpp"

namespace headrace {

/// Keeps another library's memory alive. It is destroyed once no queued work uses the memory, on
/// any thread.
class ForeignOwner {
 public:
  virtual ~ForeignOwner() = default;

  /// The stream on which that library would queue work now, if that can be known. Work on the
  /// memory is then ordered against that stream, in both directions.
  virtual std::optional<Stream> current_stream() const { return std::nullopt; }
};

/// Where an address lies.
struct AddressHome {
  Device device;
  MemoryKind memory;
};

/// Asks the back ends that share addresses with other libraries. Empty if none knows it.
std::optional<AddressHome> locate(std::uint64_t address);

}  // namespace headrace
