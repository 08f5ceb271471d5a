#include "arrow/packing.hpp"

#include <algorithm>
#include <cstring>

#include "arrow/malformed.hpp"
#include "transfer/host_transfer.hpp"

namespace headrace::detail {
namespace {

void add_nulls(const BitRun& validity, std::size_t begin, std::size_t size, ColumnData& data) {
  const BitRun some{validity.bytes, validity.first + 8 * begin,
                    std::min(8 * size, validity.count - 8 * begin)};
  std::atomic_ref(data.null_count) += static_cast<std::int64_t>(some.count - some.count_ones());
}

}  // namespace

void Packing::add(Segment segment, ColumnData& data, std::size_t slot, const arrow::Field& column) {
  const std::size_t size = size_of(segment);
  const std::size_t room = padded(size, packed_alignment);
  if (room > INT64_MAX - size_) malformed(column, "its buffers come to over 2**63 bytes");
  parts_.push_back({std::move(segment), size_, size, &data, slot, &column});
  size_ += room;
}

void Packing::upload(const Stream& stream) {
  if (parts_.empty()) return;
  const Buffer buffer(size_, {.stream = stream});
  detail::upload(buffer, *this, stream.state());
  if (const Part* part = faulty_) malformed(*part->column, describe_fault(part->segment));
  for (const Part& part : parts_) {
    if (part.slot == 0 && part.data->null_count == 0) continue;
    const bool is_bitmap = std::holds_alternative<BitRun>(part.segment);
    part.data->buffers[part.slot] =
        buffer.slice(part.begin, is_bitmap ? padded(part.size) : part.size);
  }
  parts_.clear();
  size_ = 0;
}

// Pieces and parts both start at multiples of the alignment, so no element is split, and no piece
// starts inside padding.
void Packing::gather(std::size_t begin, std::size_t count, std::byte* out, bool uncached) const {
  const std::size_t end = begin + count;
  auto part = std::ranges::upper_bound(parts_, begin, {}, &Part::begin) - 1;
  for (std::size_t at = begin; at < end; ++part) {
    if (part->size == 0) continue;
    const std::size_t data_end = std::min(end, part->begin + part->size);
    const std::size_t padding_end =
        std::min(end, part->begin + padded(part->size, packed_alignment));
    if (!write_part(part->segment, at - part->begin, data_end - at, out + (at - begin), uncached))
      faulty_ = &*part;
    if (part->slot == 0)
      add_nulls(std::get<BitRun>(part->segment), at - part->begin, data_end - at, *part->data);
    std::memset(out + (data_end - begin), 0, padding_end - data_end);
    at = padding_end;
  }
}

}  // namespace headrace::detail
