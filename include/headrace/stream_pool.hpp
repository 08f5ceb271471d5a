#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "headrace/stream.hpp"

namespace headrace {

/// A fixed set of one device's streams, for work that should spread over a few. Any thread may use
/// it.
class StreamPool {
 public:
  static constexpr std::int64_t default_size = 16;
  static constexpr std::int64_t max_size = 1024;

  explicit StreamPool(const Device& device, std::int64_t size = default_size);
  /// They may be other libraries' streams.
  explicit StreamPool(std::vector<Stream> streams);

  const Device& device() const { return device_; }
  std::size_t size() const;
  /// Each in turn.
  Stream get_stream();
  /// Modulo the size.
  Stream get_stream(std::int64_t index) const;

 private:
  friend void set_stream_pool_size(const Device& device, std::int64_t size);

  Device device_;
  mutable std::mutex mutex_;
  std::vector<Stream> streams_;
  std::size_t turn_ = 0;
};

/// Resizes Device::stream_pool in place. With 0 it has one stream, and the device reuses no stream:
/// each Stream is a new one.
void set_stream_pool_size(const Device& device, std::int64_t size);

/// Throws unless set_stream_pool_size takes it.
void check_stream_pool_size(std::int64_t size);

}  // namespace headrace
