#include "headrace/mr/tracking.hpp"

#include <execinfo.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "device/call.hpp"
#include "memory/block_identity.hpp"

namespace headrace::mr {

using namespace detail;

std::string native_stack() {
  std::array<void*, 32> frames{};
  const int count = backtrace(frames.data(), frames.size());
  const std::unique_ptr<char*[], void (*)(void*)> names(backtrace_symbols(frames.data(), count),
                                                        std::free);
  std::string text;
  for (int i = 1; names != nullptr && i < count; ++i) {
    text.append(text.empty() ? "" : "\n").append(names[i]);
  }
  return text;
}

Block TrackingResourceAdaptor::allocate(std::size_t bytes, const Stream& stream) {
  std::string origin = locate_ ? locate_() : "";
  const Block block = upstream()->allocate(bytes, stream);
  const std::lock_guard lock(mutex_);
  live_[identity_of(block)] = {block.address, bytes, served_++, std::move(origin)};
  bytes_ += bytes;
  return block;
}

void TrackingResourceAdaptor::deallocate(const Block& block, const Stream& stream) noexcept {
  if (forked()) return;
  {
    const std::lock_guard lock(mutex_);
    live_.erase(identity_of(block));
    bytes_ -= block.size;
  }
  upstream()->deallocate(block, stream);
}

std::uint64_t TrackingResourceAdaptor::allocated_bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

std::vector<TrackedBlock> TrackingResourceAdaptor::outstanding() const {
  std::vector<TrackedBlock> blocks;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& entry : live_) blocks.push_back(entry.second);
  }
  std::ranges::sort(blocks, {}, &TrackedBlock::number);
  return blocks;
}

std::string TrackingResourceAdaptor::report() const {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  for (const TrackedBlock& block : outstanding()) {
    text << "0x" << std::hex << block.address << std::dec << ": " << block.size << " B"
         << (block.origin.empty() ? "\n" : ", allocated at\n");
    std::istringstream lines(block.origin);
    for (std::string line; std::getline(lines, line);) text << "  " << line << "\n";
  }
  return text.str();
}

}  // namespace headrace::mr
