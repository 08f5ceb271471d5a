// The sub-buffers through which kernels see a cl_mem from an offset.
//
// NVIDIA's driver can crash if a sub-buffer is released before a newer one that overlaps it. So
// they all go at once, the newest first, and only while no launch is being made with any of them.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "opencl/driver.hpp"

namespace headrace::plugin::opencl {

class Views {
 public:
  Views() = default;
  ~Views() { release_all(); }
  Views(const Views&) = delete;
  Views& operator=(const Views&) = delete;

  struct Unpin {
    void operator()(Views* views) const;
  };
  // While there is one, no view is released. After it, queued commands keep theirs.
  using Pin = std::unique_ptr<Views, Unpin>;
  // Takes a lock only while another thread is releasing the views.
  Pin pin();

  // These two need a pin. A view from another generation is gone.
  uint64_t generation() const { return generation_; }
  // Null if the driver refuses, which sets `result`.
  cl::Buffer get(cl::Buffer whole, const cl::BufferRegion& region, cl::Result& result);

 private:
  void release_all();

  std::atomic<int> pins_{0};  // -1 while the views are released, which is under the mutex.
  std::atomic<bool> crowded_{false};
  uint64_t generation_ = 0;
  std::mutex mutex_;
  std::vector<Owned<cl::Buffer>> views_;  // The oldest first.
  std::map<std::pair<uint64_t, uint64_t>, cl::Buffer> by_region_;
};

}  // namespace headrace::plugin::opencl
