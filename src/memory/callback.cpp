#include "headrace/mr/callback.hpp"

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "memory/refusals.hpp"
#include "stream/stream_state.hpp"

namespace headrace::mr {

using namespace detail;

namespace {

constexpr std::uint64_t widest_element = 16;

}  // namespace

CallbackMemoryResource::CallbackMemoryResource(const Device& device, MemoryKind kind,
                                               Allocate allocate, Deallocate deallocate,
                                               std::string name)
    : MemoryResource(device, kind),
      allocate_(std::move(allocate)),
      deallocate_(std::move(deallocate)),
      name_(std::move(name)) {
  require_kind(device.state(), kind);
  if (!allocate_ || !deallocate_) throw ValueError("A callback is empty. Pass two functions.");
}

Block CallbackMemoryResource::allocate(std::size_t bytes, const Stream& stream) {
  StreamState& state = stream.state();
  require_request(device().state(), bytes, stream);
  const std::uint64_t address = allocate_(bytes, stream);
  if (address == 0) {
    throw OutOfMemoryError(concat(name_, " returned a null address for ", size_text(bytes), " on ",
                                  device().name(), ". It must return the memory's address."));
  }
  try {
    if (address % widest_element != 0) {
      throw Error(concat(name_, " returned the address ", address, ", which is not a multiple of ",
                         widest_element, ". Align it, best to 256 bytes."));
    }
    // The callback may have queued the allocation itself, which other streams must then follow.
    if (!state.captured()) state.note_unseen_work();
  } catch (...) {
    deallocate_(address, bytes, stream);
    throw;
  }
  counter_.add(bytes);
  return {.address = address, .size = bytes};
}

void CallbackMemoryResource::deallocate(const Block& block, const Stream& stream) noexcept {
  if (forked()) return;
  counter_.remove(block.size);
  try {
    stream.state().flush();
  } catch (const std::exception&) {
    stream.state().keep_error(std::current_exception());
  }
  deallocate_(block.address, block.size, stream);
}

}  // namespace headrace::mr
