// The host's side of a transfer, as one sequence of bytes that is handled piece by piece. Several
// threads work on different pieces at once, and every piece starts at a multiple of 4096.
#pragma once

#include <cstddef>

namespace headrace::detail {

class HostSource {
 public:
  virtual ~HostSource() = default;
  /// All the bytes, if they already lie in one run; else null.
  virtual const std::byte* dense() const = 0;
  /// With `uncached`, long runs are written past the cache.
  virtual void gather(std::size_t begin, std::size_t count, std::byte* out,
                      bool uncached) const = 0;
};

class HostTarget {
 public:
  virtual ~HostTarget() = default;
  /// Where all the bytes go, if they go to one run unchanged; else null.
  virtual std::byte* dense() const = 0;
  virtual void scatter(std::size_t begin, std::size_t count, const std::byte* in) const = 0;
};

}  // namespace headrace::detail
