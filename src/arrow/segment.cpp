#include "arrow/segment.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

#include "headrace/detail/text.hpp"

namespace headrace::detail {
namespace {

// A producer's buffers need not be aligned.
template <class T>
T load(const std::byte* bytes, std::size_t index) {
  T value;
  std::memcpy(&value, bytes + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
bool rebase(const OffsetRun& run, std::size_t first, std::size_t count, std::byte* out) {
  using Wrapping = std::make_unsigned_t<T>;
  const std::byte* from = run.bytes + first * sizeof(T);
  const auto base = load<Wrapping>(run.bytes, 0);
  for (std::size_t i = 0; i < count; ++i) {
    const Wrapping offset = load<Wrapping>(from, i) - base;
    std::memcpy(out + i * sizeof(T), &offset, sizeof(T));
  }
  // Between offsets that are not negative, a step down sets the sign of the difference.
  Wrapping signs = 0;
  const std::size_t steps = std::min(count, run.count - 1 - first);
  for (std::size_t i = 0; i < steps; ++i) {
    const auto next = load<Wrapping>(from, i + 1);
    signs |= next | (next - load<Wrapping>(from, i));
  }
  return static_cast<T>(signs) >= 0;
}

// Read as unsigned, a negative index is above all that its type can rightly hold.
template <class Unsigned>
std::size_t first_stray(const IndexRun& run, std::size_t first, std::size_t end) {
  constexpr std::uint64_t past_signed = std::numeric_limits<Unsigned>::max() / 2 + 1;
  const bool is_signed = run.dtype.kind() == DType::Kind::signed_integer;
  const std::uint64_t limit = is_signed ? std::min(run.limit, past_signed) : run.limit;
  Unsigned highest = 0;
  for (std::size_t i = first; i < end; ++i)
    highest = std::max(highest, load<Unsigned>(run.bytes, i));
  if (highest < limit) return end;
  for (std::size_t i = first; i < end; ++i) {
    if (load<Unsigned>(run.bytes, i) >= limit && (run.validity.bytes == nullptr || run.validity[i]))
      return i;
  }
  return end;
}

// The first row from `first` on whose index lies outside the dictionary, or else `end`.
std::size_t find_stray(const IndexRun& run, std::size_t first, std::size_t end) {
  if (run.dtype.size() == 1) return first_stray<std::uint8_t>(run, first, end);
  if (run.dtype.size() == 2) return first_stray<std::uint16_t>(run, first, end);
  if (run.dtype.size() == 4) return first_stray<std::uint32_t>(run, first, end);
  return first_stray<std::uint64_t>(run, first, end);
}

struct Size {
  std::size_t operator()(const ZeroRun& run) const { return run.size; }
  std::size_t operator()(const ByteRun& run) const { return run.size; }
  std::size_t operator()(const BitRun& run) const { return run.nbytes(); }
  std::size_t operator()(const OffsetRun& run) const { return run.count * run.width; }
  std::size_t operator()(const IndexRun& run) const { return run.count * run.dtype.size(); }
};

struct Write {
  std::size_t begin;
  std::size_t size;
  std::byte* out;

  bool operator()(const ZeroRun& /*run*/) const {
    std::memset(out, 0, size);
    return true;
  }
  bool operator()(const ByteRun& run) const {
    std::memcpy(out, run.bytes + begin, size);
    return true;
  }
  bool operator()(const BitRun& run) const {
    run.copy_shifted(begin, size, out);
    return true;
  }
  bool operator()(const OffsetRun& run) const {
    return run.width == 4 ? rebase<std::int32_t>(run, begin / 4, size / 4, out)
                          : rebase<std::int64_t>(run, begin / 8, size / 8, out);
  }
  bool operator()(const IndexRun& run) const {
    std::memcpy(out, run.bytes + begin, size);
    const std::size_t end = (begin + size) / run.dtype.size();
    return find_stray(run, begin / run.dtype.size(), end) == end;
  }
};

}  // namespace

std::int64_t OffsetRun::operator[](std::size_t index) const {
  return width == 4 ? load<std::int32_t>(bytes, index) : load<std::int64_t>(bytes, index);
}

std::size_t size_of(const Segment& segment) { return std::visit(Size{}, segment); }

bool write_part(const Segment& segment, std::size_t begin, std::size_t size, std::byte* out) {
  return std::visit(Write{begin, size, out}, segment);
}

std::string describe_fault(const Segment& segment) {
  if (const auto* indices = std::get_if<IndexRun>(&segment)) {
    return concat("the index in row ", find_stray(*indices, 0, indices->count),
                  " lies outside its dictionary of ", indices->limit, " values");
  }
  const auto& offsets = std::get<OffsetRun>(segment);
  std::size_t row = 0;
  while (row + 2 < offsets.count && offsets[row] <= offsets[row + 1]) ++row;
  return concat("the offsets of row ", row, " go from ", offsets[row], " down to ",
                offsets[row + 1]);
}

}  // namespace headrace::detail
