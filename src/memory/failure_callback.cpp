#include "headrace/mr/failure_callback.hpp"

#include "headrace/error.hpp"

namespace headrace::mr {

FailureCallbackResourceAdaptor::FailureCallbackResourceAdaptor(
    const std::shared_ptr<MemoryResource>& upstream, std::function<bool(std::size_t)> callback)
    : ResourceAdaptor(upstream), callback_(std::move(callback)) {
  if (!callback_) throw ValueError("The failure callback is empty. Pass a function.");
}

Block FailureCallbackResourceAdaptor::allocate(std::size_t bytes, const Stream& stream) {
  for (;;) {
    try {
      return upstream()->allocate(bytes, stream);
    } catch (const OutOfMemoryError&) {
      if (!callback_(bytes)) throw;
    }
  }
}

}  // namespace headrace::mr
