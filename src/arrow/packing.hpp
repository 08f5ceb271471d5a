#pragma once

#include <atomic>
#include <vector>

#include "arrow/column_data.hpp"
#include "arrow/segment.hpp"
#include "transfer/host_bytes.hpp"

namespace headrace::detail {

/// Many host buffers laid end to end, so that one allocation and one transfer serve them all.
class Packing final : private HostSource {
 public:
  /// upload() sets a slot of `data` to the segment's place, which for a bitmap covers the padding.
  /// `data`, the segment's memory and `column`, which errors name, must last until then. For the
  /// validity it also counts the nulls, and leaves the slot empty if there are none.
  void add(Segment segment, ColumnData& data, std::size_t slot, const arrow::Field& column);

  std::size_t size() const { return size_; }

  /// A ValueError if a segment breaks its rule. Afterwards the packing is empty.
  void upload(const Stream& stream);

 private:
  struct Part {
    Segment segment;
    std::size_t begin;
    std::size_t size;
    ColumnData* data;
    std::size_t slot;
    const arrow::Field* column;
  };

  const std::byte* dense() const override { return nullptr; }
  void gather(std::size_t begin, std::size_t count, std::byte* out, bool uncached) const override;

  std::vector<Part> parts_;
  std::size_t size_ = 0;
  // Noted and not thrown, so that the engine's threads finish the copies they have queued.
  mutable std::atomic<const Part*> faulty_{nullptr};
};

}  // namespace headrace::detail
