#include "transfer/host_array.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "transfer/stream_copy.hpp"
#include "transfer/tuning.hpp"

namespace headrace::detail {
namespace {

using Axis = CopyPlan::Axis;

// Bytes go from the array to the dense side, unless that is const.
void move_bytes(std::byte* dense, std::byte* array, std::size_t count) {
  std::memcpy(dense, array, count);
}
void move_bytes(const std::byte* dense, std::byte* array, std::size_t count) {
  std::memcpy(array, dense, count);
}

// `Run` is the run's size where that is small enough to be worth knowing when compiling, else 0.
template <std::int64_t Run, class Dense>
void move_rows(Dense* dense, std::byte* array, Axis rows, Axis columns, std::int64_t any_run) {
  const std::int64_t run = Run != 0 ? Run : any_run;
  // A transposed array is walked in tiles, so that each cache line is fetched once.
  const bool transposed = rows.size > 1 && std::abs(rows.from) < std::abs(columns.from);
  const std::int64_t tile = transposed ? 32 : std::max(rows.size, columns.size);
  for (std::int64_t left = 0; left < columns.size; left += tile) {
    const std::int64_t right = std::min(left + tile, columns.size);
    for (std::int64_t row = 0; row < rows.size; ++row) {
      Dense* to = dense + row * rows.to;
      std::byte* from = array + row * rows.from;
      for (std::int64_t column = left; column < right; ++column) {
        move_bytes(to + column * run, from + column * columns.from, run);
      }
    }
  }
}

template <class Dense>
void move_rows(Dense* dense, std::byte* array, Axis rows, Axis columns, std::int64_t run) {
  switch (run) {
    case 1:
      return move_rows<1>(dense, array, rows, columns, run);
    case 2:
      return move_rows<2>(dense, array, rows, columns, run);
    case 4:
      return move_rows<4>(dense, array, rows, columns, run);
    case 8:
      return move_rows<8>(dense, array, rows, columns, run);
    case 16:
      return move_rows<16>(dense, array, rows, columns, run);
    default:
      return move_rows<0>(dense, array, rows, columns, run);
  }
}

template <class Word, class Swap>
void swap_words(std::byte* bytes, std::size_t count, Swap swap) {
  for (std::size_t at = 0; at < count; at += sizeof(Word)) {
    Word word;
    std::memcpy(&word, bytes + at, sizeof word);
    word = swap(word);
    std::memcpy(bytes + at, &word, sizeof word);
  }
}

void swap_units(std::byte* bytes, std::size_t count, std::uint32_t unit) {
  switch (unit) {
    case 2:
      return swap_words<std::uint16_t>(bytes, count, [](auto w) { return __builtin_bswap16(w); });
    case 4:
      return swap_words<std::uint32_t>(bytes, count, [](auto w) { return __builtin_bswap32(w); });
    case 8:
      return swap_words<std::uint64_t>(bytes, count, [](auto w) { return __builtin_bswap64(w); });
    default:
      for (std::size_t at = 0; at < count; at += unit) std::reverse(bytes + at, bytes + at + unit);
  }
}

// Bytes are swapped in blocks that stay in the cache.
constexpr std::size_t swap_block = 32 << 10;

}  // namespace

HostRuns::HostRuns(const HostView& view)
    : data_(view.data),
      plan_(view.layout.extent().contiguous
                ? CopyPlan(view.layout, view.layout)
                : CopyPlan(Layout(view.layout.shape(), view.layout.item_size()), view.layout)),
      swapped_unit_(view.swapped_unit),
      outgrows_cache_(static_cast<std::size_t>(view.layout.nbytes()) >= tuning::uncached_bytes) {}

template <class Dense>
void HostRuns::move(std::int64_t begin, std::int64_t count, Dense* dense) const {
  const std::vector<Axis>& axes = plan_.axes;
  if (axes.empty()) return move_bytes(dense, data_ + begin, count);
  const std::int64_t run = plan_.run;
  const Axis& inner = axes.back();
  const Axis outer = axes.size() > 1 ? axes[axes.size() - 2] : Axis{1, 0, 0};

  // Each step takes the most that is regular from here: part of a run, part of a row, or rows.
  while (count > 0) {
    const std::int64_t runs_before = begin / run;
    const std::int64_t into_run = begin % run;
    std::byte* array = data_ + into_run;
    std::int64_t rest = runs_before;
    for (auto axis = axes.rbegin(); axis != axes.rend(); rest /= axis++->size) {
      array += rest % axis->size * axis->from;
    }
    std::int64_t moved = std::min(run - into_run, count);
    if (moved < run) {
      move_bytes(dense, array, moved);
    } else {
      Axis columns = inner;
      Axis rows = outer;
      columns.size = std::min(inner.size - runs_before % inner.size, count / run);
      rows.size = columns.size < inner.size
                      ? 1
                      : std::min(outer.size - runs_before / inner.size % outer.size,
                                 count / run / inner.size);
      move_rows(dense, array, rows, columns, run);
      moved = rows.size * columns.size * run;
    }
    begin += moved;
    dense += moved;
    count -= moved;
  }
}

void HostRuns::gather(std::size_t begin, std::size_t count, std::byte* out, bool uncached) const {
  if (uncached && dense() != nullptr) return stream_copy(out, data_ + begin, count);
  const std::size_t block = swapped_unit_ != 0 && plan_.axes.empty() ? swap_block : count;
  for (std::size_t done = 0; done < count; done += block) {
    const std::size_t size = std::min(block, count - done);
    move(static_cast<std::int64_t>(begin + done), static_cast<std::int64_t>(size), out + done);
    if (swapped_unit_ != 0) swap_units(out + done, size, swapped_unit_);
  }
}

void HostRuns::scatter(std::size_t begin, std::size_t count, const std::byte* in) const {
  if (outgrows_cache_ && dense() != nullptr) return stream_copy(data_ + begin, in, count);
  if (swapped_unit_ == 0) {
    return move(static_cast<std::int64_t>(begin), static_cast<std::int64_t>(count), in);
  }
  std::array<std::byte, swap_block> block;
  for (std::size_t done = 0; done < count; done += block.size()) {
    const std::size_t size = std::min(block.size(), count - done);
    std::memcpy(block.data(), in + done, size);
    swap_units(block.data(), size, swapped_unit_);
    move<const std::byte>(static_cast<std::int64_t>(begin + done), static_cast<std::int64_t>(size),
                          block.data());
  }
}

}  // namespace headrace::detail
