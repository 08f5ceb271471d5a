#pragma once

#include <chrono>
#include <future>

#include "headrace/stream.hpp"

namespace headrace {

/// Holds up a stream's later work until it is released or destroyed, or for ten seconds at most.
class Stall {
 public:
  explicit Stall(const Stream& stream) {
    stream.add_callback(
        [gate = gate_.get_future().share()] { gate.wait_for(std::chrono::seconds(10)); });
  }

  void release() { gate_.set_value(); }

 private:
  std::promise<void> gate_;
};

}  // namespace headrace
