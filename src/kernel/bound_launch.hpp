#pragma once

#include <span>

#include "headrace/detail/inline_vector.hpp"
#include "kernel/kernel_state.hpp"
#include "kernel/site.hpp"
#include "kernel/values.hpp"
#include "order/ordering.hpp"

namespace headrace::detail {

/// A launch whose geometry and arguments have been checked and converted. Making one queues
/// nothing. It borrows all that it is given.
class BoundLaunch {
 public:
  BoundLaunch(const LoadedKernel& kernel, const KernelState& state, const LaunchConfig& config,
              std::span<const Argument> arguments);

  bool empty_grid() const { return empty_grid_; }
  /// Whether a pointer argument is in host memory. Such a launch is checked, but cannot be
  /// submitted.
  bool has_host_memory() const { return has_host_memory_; }

  void submit(StreamState& stream);

 private:
  static constexpr std::size_t usual = 16;

  union Slot {
    Slot() {}  // Left unset: each is written before it is read.
    hr_location location;
    std::byte value[max_vector_bytes];
  };

  struct Foreign {
    const ForeignArray* array;
    std::size_t access;
  };

  hr_location bind_other_pointer(Site site, Checks checks);
  [[gnu::always_inline]] inline hr_location bind_own(const Site& site, Checks checks,
                                                     const Buffer& buffer, const Array* array);
  hr_location bind_foreign(const Site& site, Checks checks, const ForeignArray& array);
  void import_foreign();
  void hold_foreign(const Stamp& stamp);

  const LoadedKernel& kernel_;
  const std::string& name_;
  hr_launch launch_{sizeof(hr_launch)};
  bool empty_grid_ = false;
  bool has_host_memory_ = false;
  bool has_stray_address_ = false;
  InlineVector<Slot, usual> slots_;
  InlineVector<void*, usual> values_;
  InlineVector<const hr_location*, usual> locations_;
  InlineVector<Access, usual> accesses_;
  InlineVector<Foreign, usual> foreign_;
  InlineVector<std::shared_ptr<Allocation>, 4> found_;  // Behind foreign arrays.
};

}  // namespace headrace::detail
