#include "opencl/views.hpp"

namespace headrace::plugin::opencl {
namespace {

// Drivers walk a buffer's sub-buffers for each command, so it keeps only about so many.
constexpr size_t most_views = 256;

}  // namespace

Views::Pin Views::pin() {
  for (int seen = pins_; seen >= 0;) {
    if (pins_.compare_exchange_weak(seen, seen + 1)) return Pin(this);
  }
  const std::lock_guard lock(mutex_);
  ++pins_;
  return Pin(this);
}

void Views::Unpin::operator()(Views* views) const {
  if (--views->pins_ != 0 || !views->crowded_) return;
  const std::lock_guard lock(views->mutex_);
  if (int none = 0; !views->pins_.compare_exchange_strong(none, -1)) return;
  views->release_all();
  views->pins_ = 0;
}

cl::Buffer Views::get(cl::Buffer whole, const cl::BufferRegion& region, cl::Result& result) {
  const std::pair<uint64_t, uint64_t> key{region.origin, region.size};
  const std::lock_guard lock(mutex_);
  if (const auto found = by_region_.find(key); found != by_region_.end()) return found->second;
  Owned<cl::Buffer> made(driver.clCreateSubBuffer(whole, cl::MEM_READ_WRITE,
                                                  cl::BUFFER_CREATE_TYPE_REGION, &region, &result));
  if (made == nullptr) return nullptr;
  crowded_ = views_.size() >= most_views;
  return by_region_[key] = views_.emplace_back(std::move(made)).get();
}

void Views::release_all() {
  by_region_.clear();
  while (!views_.empty()) views_.pop_back();
  crowded_ = false;
  ++generation_;
}

}  // namespace headrace::plugin::opencl
