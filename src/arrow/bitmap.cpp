#include "arrow/bitmap.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace headrace::detail {

std::size_t BitRun::count_ones() const {
  std::size_t ones = 0;
  std::size_t at = 0;
  for (; at < count && (first + at) % 8 != 0; ++at) ones += (*this)[at] ? 1 : 0;
  for (; at + 64 <= count; at += 64) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes + (first + at) / 8, sizeof word);
    ones += std::popcount(word);
  }
  for (; at < count; ++at) ones += (*this)[at] ? 1 : 0;
  return ones;
}

void BitRun::copy_shifted(std::size_t begin, std::size_t size, std::byte* out) const {
  const std::byte* from = bytes + first / 8 + begin;
  const unsigned shift = first % 8;
  // A byte that the run fills needs its neighbour only if shifted, and then the run reaches that.
  const std::size_t whole = std::min(size, count / 8 - begin);
  if (shift == 0) {
    std::memcpy(out, from, whole);
  } else {
    for (std::size_t i = 0; i < whole; ++i) out[i] = from[i] >> shift | from[i + 1] << (8 - shift);
  }
  if (whole == size) return;
  std::byte last{};
  for (std::size_t bit = count / 8 * 8; bit < count; ++bit) {
    if ((*this)[bit]) last |= std::byte{1} << bit % 8;
  }
  out[whole] = last;
}

}  // namespace headrace::detail
