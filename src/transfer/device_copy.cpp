#include "transfer/device_copy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "array/access.hpp"
#include "transfer/copy_plan.hpp"

namespace headrace::detail {
namespace {

using Axis = CopyPlan::Axis;

// Another stream is likely to want a large copy's result, and must not wait for later work too.
constexpr std::int64_t marked_bytes = 256 << 10;
constexpr std::uint64_t widest_unit = 16;

// The largest power of two, up to 16, that divides every number that went into `bits`.
std::uint32_t common_unit(std::uint64_t bits) { return 1U << std::countr_zero(bits | widest_unit); }

void submit_strided(const hr_location& to, const hr_location& from, std::span<const Axis> axes,
                    std::int64_t run, Ordering& work) {
  std::uint64_t bits = position_of(to) | position_of(from) | run;
  Dims shape;
  Dims to_strides;
  Dims from_strides;
  const auto add = [&](const Axis& axis) {
    shape.push_back(axis.size);
    to_strides.push_back(axis.to);
    from_strides.push_back(axis.from);
    bits |= axis.to | axis.from;
  };
  std::ranges::for_each(axes, add);
  const std::uint32_t unit = common_unit(bits);
  if (run > unit) add({run / unit, unit, unit});
  const hr_strided_copy copy{sizeof copy,
                             &to,
                             &from,
                             shape.data(),
                             to_strides.data(),
                             from_strides.data(),
                             static_cast<std::uint32_t>(shape.size()),
                             unit};
  work.submit(StridedCommand{&copy});
}

void submit_runs(const hr_location& to, const hr_location& from, std::span<const Axis> axes,
                 std::int64_t run, Ordering& work) {
  if (axes.empty()) return work.submit(CopyCommand{to, from, static_cast<std::uint64_t>(run)});
  if (work.device().api.strided.copy != nullptr && axes.size() < HR_MAX_COPY_DIMENSIONS) {
    return submit_strided(to, from, axes, run, work);
  }
  const Axis& outer = axes.front();
  for (std::int64_t i = 0; i < outer.size; ++i) {
    submit_runs(to + i * outer.to, from + i * outer.from, axes.subspan(1), run, work);
  }
}

// The shortest prefix of `element`, halving it, that repeats to give all of it.
std::span<const std::byte> period_of(std::span<const std::byte> element) {
  if (std::ranges::count(element, element[0]) == std::ssize(element)) return element.first(1);
  while (element.size() % 2 == 0 &&
         std::ranges::equal(element.first(element.size() / 2), element.last(element.size() / 2))) {
    element = element.first(element.size() / 2);
  }
  return element;
}

void submit_fill(const hr_location& to, std::int64_t bytes, std::span<const std::byte> pattern,
                 Ordering& work) {
  const auto size = std::ssize(pattern);
  if (common_unit(position_of(to) | size) == size) {
    return work.submit(FillCommand{to, pattern.data(), static_cast<std::uint32_t>(size),
                                   static_cast<std::uint64_t>(bytes / size)});
  }
  // An odd pattern is written once, in aligned parts, and then doubled until it fills the range.
  for (std::int64_t done = 0; done < size;) {
    const std::uint32_t part =
        common_unit(position_of(to + done) | std::bit_floor<std::uint64_t>(size - done));
    work.submit(FillCommand{to + done, &pattern[done], part, 1});
    done += part;
  }
  for (std::int64_t done = size; done < bytes; done *= 2) {
    work.submit(
        CopyCommand{to + done, to, static_cast<std::uint64_t>(std::min(done, bytes - done))});
  }
}

}  // namespace

void copy_on_device(const Array& to, const Array& from, StreamState& stream) {
  const CopyPlan plan(to.layout(), from.layout());
  const std::array accesses{access_to(to.buffer(), Mode::write),
                            access_to(from.buffer(), Mode::read)};
  Ordering ordering(stream, accesses);
  submit_runs(location_of(to), location_of(from), plan.axes, plan.run, ordering);
  if (ordering.finish() != 0 && to.nbytes() >= marked_bytes) stream.mark_early();
}

void fill_on_device(const Buffer& to, std::span<const std::byte> element, StreamState& stream) {
  const Access access = access_to(to, Mode::write);
  Ordering ordering(stream, {&access, 1});
  submit_fill(location_of(to), static_cast<std::int64_t>(to.nbytes()), period_of(element),
              ordering);
  ordering.finish();
}

}  // namespace headrace::detail
