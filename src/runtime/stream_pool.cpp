#include "headrace/stream_pool.hpp"

#include <algorithm>

#include "base/long_mutex.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "stream/streams.hpp"

namespace headrace {

using namespace detail;

namespace {

struct SharedPool {
  explicit SharedPool(DeviceState&) {}
  LongMutex mutex;
  std::int64_t size = StreamPool::default_size;
  std::shared_ptr<StreamPool> pool;  // Made at first use.
};

void check_size(std::int64_t size, std::int64_t least) {
  if (size >= least && size <= StreamPool::max_size) return;
  throw ValueError(concat("A stream pool's size must be from ", least, " to ", StreamPool::max_size,
                          ", not ", size, "."));
}

std::vector<Stream> lease(const Device& device, std::int64_t count) {
  check_size(count, 1);
  std::vector<Stream> streams;
  while (std::ssize(streams) < count) streams.emplace_back(device);
  return streams;
}

Device common_device(const std::vector<Stream>& streams) {
  if (streams.empty()) throw ValueError("A stream pool needs at least one stream.");
  const Device device = streams[0].device();
  for (const Stream& stream : streams) {
    if (stream.device() == device) continue;
    throw ValueError(concat("A stream pool's streams must be of one device, not of ", device.name(),
                            " and ", stream.device().name(), "."));
  }
  return device;
}

}  // namespace

StreamPool::StreamPool(const Device& device, std::int64_t size) : StreamPool(lease(device, size)) {}

StreamPool::StreamPool(std::vector<Stream> streams)
    : device_(common_device(streams)), streams_(std::move(streams)) {}

std::size_t StreamPool::size() const {
  const std::lock_guard lock(mutex_);
  return streams_.size();
}

Stream StreamPool::get_stream() {
  const std::lock_guard lock(mutex_);
  return streams_[turn_++ % streams_.size()];
}

Stream StreamPool::get_stream(std::int64_t index) const {
  const std::lock_guard lock(mutex_);
  const std::int64_t count = std::ssize(streams_);
  return streams_[(index % count + count) % count];
}

std::shared_ptr<StreamPool> Device::stream_pool() const {
  require_usable();
  auto& shared = per_device<SharedPool>(*state_);
  const std::lock_guard lock(shared.mutex);
  if (shared.pool == nullptr) shared.pool = std::make_shared<StreamPool>(*this, shared.size);
  return shared.pool;
}

void check_stream_pool_size(std::int64_t size) { check_size(size, 0); }

void set_stream_pool_size(const Device& device, std::int64_t size) {
  check_stream_pool_size(size);
  require_usable();
  auto& shared = per_device<SharedPool>(device.state());
  const std::lock_guard lock(shared.mutex);
  device.state().reuses_streams = size != 0;
  shared.size = std::max<std::int64_t>(size, 1);
  if (shared.pool == nullptr) return;
  StreamPool& pool = *shared.pool;
  std::vector<Stream> streams = pool.streams_;  // Only this function changes them.
  while (std::ssize(streams) > shared.size) streams.pop_back();
  while (std::ssize(streams) < shared.size) streams.emplace_back(device);
  const std::lock_guard pool_lock(pool.mutex_);
  pool.streams_.swap(streams);
}

}  // namespace headrace
