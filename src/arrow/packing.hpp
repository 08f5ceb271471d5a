#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "arrow/segment.hpp"
#include "headrace/arrow_field.hpp"
#include "headrace/buffer.hpp"
#include "transfer/host_bytes.hpp"

namespace headrace::detail {

/// Every buffer starts at a multiple of this, and is followed by zeros up to the next.
inline constexpr std::size_t arrow_alignment = 64;

constexpr std::size_t padded(std::size_t size) {
  return (size + arrow_alignment - 1) / arrow_alignment * arrow_alignment;
}

/// Many host buffers laid end to end, so that one allocation and one transfer serve them all.
class Packing final : private HostSource {
 public:
  /// upload() sets `slot` to the segment's place. It, the segment's memory and `column`, which
  /// errors name, must last until then.
  void add(const Segment& segment, std::optional<Buffer>& slot, const arrow::Field& column);
  /// As add, but the slot also covers the padding.
  void add_bitmap(const Segment& segment, std::optional<Buffer>& slot, const arrow::Field& column);

  /// A ValueError if a segment breaks its rule.
  void upload(const Stream& stream);

 private:
  struct Part {
    Segment segment;
    std::size_t begin;
    std::size_t slot_size;
    std::optional<Buffer>* slot;
    const arrow::Field* column;
  };

  const std::byte* dense() const override { return nullptr; }
  void gather(std::size_t begin, std::size_t count, std::byte* out) const override;

  std::vector<Part> parts_;
  std::size_t size_ = 0;
  // Noted and not thrown, so that the engine's threads finish the copies they have queued.
  mutable std::atomic<const Part*> faulty_{nullptr};
};

}  // namespace headrace::detail
