#include "transfer/copy_plan.hpp"

#include <algorithm>
#include <cstdlib>

namespace headrace::detail {

CopyPlan::CopyPlan(const Layout& to, const Layout& from) : run(to.item_size()) {
  if (to.extent().contiguous && from.extent().contiguous) {
    run = to.nbytes();
    return;
  }
  std::vector<Axis> given;
  for (std::size_t axis = 0; axis < to.shape().size(); ++axis) {
    const std::int64_t size = to.shape()[axis];
    if (size > 1) given.push_back({size, to.strides()[axis], from.strides()[axis]});
  }
  std::ranges::stable_sort(given, std::greater(), [](const Axis& a) { return std::abs(a.to); });
  for (const Axis& inner : given) {
    if (!axes.empty() && axes.back().to == inner.size * inner.to &&
        axes.back().from == inner.size * inner.from) {
      axes.back() = {axes.back().size * inner.size, inner.to, inner.from};
    } else {
      axes.push_back(inner);
    }
  }
  if (!axes.empty() && axes.back().to == run && axes.back().from == run) {
    run *= axes.back().size;
    axes.pop_back();
  }
}

}  // namespace headrace::detail
