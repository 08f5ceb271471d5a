#include "order/range_ticks.hpp"

#include <algorithm>

namespace headrace::detail {

std::uint64_t RangeTicks::latest(ByteRange range) const {
  if (newest_.range.begin < range.end && range.begin < newest_.range.end) return newest_.tick;
  std::uint64_t tick = 0;
  for (auto it = older_.upper_bound(range.begin);
       it != older_.end() && it->second.range.begin < range.end; ++it) {
    tick = std::max(tick, it->second.tick);
  }
  return tick;
}

void RangeTicks::replace_newest(ByteRange range, std::uint64_t tick) {
  if (newest_.tick != 0) store(newest_);
  newest_ = {range, tick};
}

void RangeTicks::store(const Piece& piece) {
  const auto [begin, end] = piece.range;
  auto it = older_.upper_bound(begin);
  if (it != older_.end() && it->second.range.begin < begin) {
    older_.emplace_hint(it, begin, Piece{{it->second.range.begin, begin}, it->second.tick});
  }
  while (it != older_.end() && it->first < end) it = older_.erase(it);
  if (it != older_.end() && it->first == end) {
    it->second = piece;
    return;
  }
  if (it != older_.end()) it->second.range.begin = std::max(it->second.range.begin, end);
  older_.emplace_hint(it, end, piece);
}

void RangeTicks::forget_through(std::uint64_t tick) {
  std::erase_if(older_, [tick](const auto& entry) { return entry.second.tick <= tick; });
}

}  // namespace headrace::detail
