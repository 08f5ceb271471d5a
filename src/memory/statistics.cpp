#include "headrace/mr/statistics.hpp"

namespace headrace::mr {

Block StatisticsResourceAdaptor::allocate(std::size_t bytes, const Stream& stream) {
  const Block block = upstream()->allocate(bytes, stream);
  counter_->add(bytes);
  return block;
}

void StatisticsResourceAdaptor::deallocate(const Block& block, const Stream& stream) noexcept {
  counter_->remove(block.size);
  upstream()->deallocate(block, stream);
}

std::optional<MemoryStats> StatisticsResourceAdaptor::stats() const {
  MemoryStats figures = counter_->stats();
  if (const std::optional<MemoryStats> below = upstream()->stats()) {
    figures.reserved_bytes = below->reserved_bytes;
    figures.largest_free_block = below->largest_free_block;
  }
  return figures;
}

}  // namespace headrace::mr
