#include "headrace/mr/statistics.hpp"

#include "headrace/memory.hpp"
#include "runtime/resources.hpp"
#include "stream/afterwards.hpp"

namespace headrace {

using namespace detail;

Statistics::Statistics(const Device& device, MemoryKind kind)
    : device_(device), kind_(kind), counter_(std::make_shared<mr::AllocationCounter>()) {
  device.memory_resource(kind);
  Resources::of(device.state()).add_watcher(kind, counter_);
}

Statistics::~Statistics() { Resources::of(device_.state()).remove_watcher(kind_, counter_); }

MemoryStats Statistics::stats() const {
  if (final_) return *final_;
  Afterwards::of(device_.state()).collect();
  return *mr::StatisticsResourceAdaptor(device_.memory_resource(kind_), counter_).stats();
}

void Statistics::stop() {
  Resources::of(device_.state()).remove_watcher(kind_, counter_);
  final_ = stats();
}

}  // namespace headrace
