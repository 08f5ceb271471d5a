#pragma once

#include "headrace/host_view.hpp"
#include "transfer/copy_plan.hpp"
#include "transfer/host_bytes.hpp"

namespace headrace::detail {

/// A host array's elements in C order and in native byte order, whatever its own strides and order.
class HostRuns {
 public:
  explicit HostRuns(const HostView& view);

  std::byte* dense() const { return plan_.axes.empty() && swapped_unit_ == 0 ? data_ : nullptr; }
  void gather(std::size_t begin, std::size_t count, std::byte* out, bool uncached) const;
  void scatter(std::size_t begin, std::size_t count, const std::byte* in) const;

 private:
  template <class Dense>
  void move(std::int64_t begin, std::int64_t count, Dense* dense) const;

  std::byte* data_;
  CopyPlan plan_;  // From the array to its dense form.
  std::uint32_t swapped_unit_;
  bool outgrows_cache_;
};

class ArraySource final : public HostSource {
 public:
  explicit ArraySource(const HostView& view) : runs_(view) {}
  const std::byte* dense() const override { return runs_.dense(); }
  void gather(std::size_t begin, std::size_t count, std::byte* out, bool uncached) const override {
    runs_.gather(begin, count, out, uncached);
  }

 private:
  HostRuns runs_;
};

class ArrayTarget final : public HostTarget {
 public:
  explicit ArrayTarget(const HostView& view) : runs_(view) {}
  std::byte* dense() const override { return runs_.dense(); }
  void scatter(std::size_t begin, std::size_t count, const std::byte* in) const override {
    runs_.scatter(begin, count, in);
  }

 private:
  HostRuns runs_;
};

}  // namespace headrace::detail
