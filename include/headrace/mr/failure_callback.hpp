#pragma once

#include <functional>

#include "headrace/mr/adaptor.hpp"

namespace headrace::mr {

/// When the upstream is out of memory, calls back with the size, and tries again while the callback
/// returns true.
class FailureCallbackResourceAdaptor final : public ResourceAdaptor {
 public:
  FailureCallbackResourceAdaptor(const std::shared_ptr<MemoryResource>& upstream,
                                 std::function<bool(std::size_t)> callback);

  Block allocate(std::size_t bytes, const Stream& stream) override;

 private:
  const std::function<bool(std::size_t)> callback_;
};

}  // namespace headrace::mr
