#include "arrow/packing.hpp"

#include <algorithm>
#include <cstring>

#include "arrow/malformed.hpp"
#include "transfer/host_transfer.hpp"

namespace headrace::detail {

void Packing::add(const Segment& segment, std::optional<Buffer>& slot, const arrow::Field& column) {
  const std::size_t size = size_of(segment);
  if (padded(size) > INT64_MAX - size_) malformed(column, "its buffers come to over 2**63 bytes");
  parts_.push_back({segment, size_, size, &slot, &column});
  size_ += padded(size);
}

void Packing::add_bitmap(const Segment& segment, std::optional<Buffer>& slot,
                         const arrow::Field& column) {
  add(segment, slot, column);
  parts_.back().slot_size = padded(parts_.back().slot_size);
}

void Packing::upload(const Stream& stream) {
  if (parts_.empty()) return;
  const Buffer buffer(size_, {.stream = stream});
  detail::upload(buffer, *this, stream.state());
  if (const Part* part = faulty_) malformed(*part->column, describe_fault(part->segment));
  for (const Part& part : parts_) *part.slot = buffer.slice(part.begin, part.slot_size);
}

// Pieces and parts both start at multiples of the alignment, so no element is split, and no piece
// starts inside padding.
void Packing::gather(std::size_t begin, std::size_t count, std::byte* out) const {
  const std::size_t end = begin + count;
  auto part = std::ranges::upper_bound(parts_, begin, {}, &Part::begin) - 1;
  for (std::size_t at = begin; at < end; ++part) {
    const std::size_t size = size_of(part->segment);
    if (size == 0) continue;
    const std::size_t data_end = std::min(end, part->begin + size);
    const std::size_t padding_end = std::min(end, part->begin + padded(size));
    if (!write_part(part->segment, at - part->begin, data_end - at, out + (at - begin)))
      faulty_ = &*part;
    std::memset(out + (data_end - begin), 0, padding_end - data_end);
    at = padding_end;
  }
}

}  // namespace headrace::detail
