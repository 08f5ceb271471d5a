#pragma once

#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "headrace/share.hpp"
#include "share/exporting.hpp"
#include "share/ticket.hpp"
#include "stream/stream_state.hpp"

namespace headrace::detail {

/// A shared object on the exporter's side. While anyone holds it, its memory is not reused.
class Offer {
 public:
  /// Throws unless all of the object's memory can be exported.
  explicit Offer(Shareable shared);

  /// Whether the work that came before the offer has finished. Never waits.
  bool ready() const;
  const std::string& manifest() const { return manifest_; }
  std::uint64_t nbytes() const { return nbytes_; }
  /// By its indices in the manifest; std::out_of_range for others.
  Descriptor descriptor(std::size_t source, std::size_t extent) const;

  const Shareable object;
  DeviceState& device;
  const Nonce secret = Nonce::random();

 private:
  std::string manifest_;
  std::uint64_t nbytes_ = 0;
  std::vector<std::vector<OfferedExtent>> extents_;  // For each source.
  std::vector<Stamp> work_before_;
};

}  // namespace headrace::detail
