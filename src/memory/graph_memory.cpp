#include "memory/graph_memory.hpp"

#include "stream/afterwards.hpp"
#include "stream/streams.hpp"

namespace headrace::detail {

void free_behind_device(std::shared_ptr<MemoryResource> resource, const Block& block) noexcept {
  DeviceState& device = resource->device().state();
  Afterwards::of(device).set_aside(block.size, [&device, resource = std::move(resource), block] {
    resource->deallocate(block, Stream(Streams::of(device).default_stream()));
  });
}

void GraphMemory::begin(mr::GraphId id) {
  const std::lock_guard lock(mutex_);
  Graph& graph = graphs_[id];
  ++graph.users;
  if (!std::exchange(graph.open, true)) ++open_count_;
}

void GraphMemory::close(Graph& graph) {
  if (std::exchange(graph.open, false)) --open_count_;
}

// What a graph holds may run user code when dropped, so each of these drops it after unlocking.
void GraphMemory::end(mr::GraphId id) {
  std::optional<Stream> stream;
  const std::lock_guard lock(mutex_);
  if (const auto found = graphs_.find(id); found != graphs_.end()) {
    close(found->second);
    stream.swap(found->second.stream);
  }
}

void GraphMemory::release(mr::GraphId id) {
  decltype(graphs_)::node_type released;
  const std::lock_guard lock(mutex_);
  if (const auto found = graphs_.find(id); found != graphs_.end() && --found->second.users == 0) {
    close(found->second);
    released = graphs_.extract(found);
  }
}

void GraphMemory::release_unannounced() {
  std::vector<Held> released;
  const std::lock_guard lock(mutex_);
  released.swap(unannounced_);
}

// A library may not announce the end of a capture that failed.
bool GraphMemory::still_capturing() {
  std::vector<std::pair<mr::GraphId, Stream>> seen;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, graph] : graphs_) {
      if (graph.open && graph.stream) seen.emplace_back(id, *graph.stream);
    }
  }
  for (const auto& [id, stream] : seen) {
    if (!stream.state().captured()) end(id);
  }
  return open_count_ != 0;
}

GraphMemory::Held GraphMemory::reuse(std::size_t bytes, const Stream& stream) {
  const std::lock_guard lock(mutex_);
  for (auto& [id, graph] : graphs_) {
    if (!graph.open || open_count_ != 1) continue;
    const auto found = graph.spare.lower_bound({&stream.state(), bytes});
    if (found == graph.spare.end() || found->first.first != &stream.state() ||
        found->first.second / 2 > bytes) {
      return nullptr;
    }
    return std::move(graph.spare.extract(found).mapped());
  }
  return nullptr;
}

void GraphMemory::tie(const Held& held, const Stream* made_on) {
  const std::lock_guard lock(mutex_);
  if (open_count_ == 0) {
    held->home.reset();
    return unannounced_.push_back(held);
  }
  for (auto& [id, graph] : graphs_) {
    if (!graph.open) continue;
    if (graph.blocks.emplace(held.get(), held).second) held->home.reset();
    if (made_on == nullptr || open_count_ != 1) continue;
    held->home = {id, &made_on->state()};
    if (!graph.stream) graph.stream = *made_on;
  }
}

void GraphMemory::offer(const Held& held, const Stream& stream) {
  const std::lock_guard lock(mutex_);
  if (!held->home || held->home->second != &stream.state()) return;
  if (const auto found = graphs_.find(held->home->first); found != graphs_.end()) {
    found->second.spare.emplace(std::pair{&stream.state(), held->block.size}, held);
  }
}

}  // namespace headrace::detail

namespace headrace::mr {

using detail::GraphMemory;

void begin_graph(const Device& device, GraphId graph) {
  GraphMemory::of(device.state()).begin(graph);
}

void end_graph(const Device& device, GraphId graph) { GraphMemory::of(device.state()).end(graph); }

void release_graph(const Device& device, GraphId graph) {
  GraphMemory::of(device.state()).release(graph);
}

void release_unannounced_graphs(const Device& device) {
  GraphMemory::of(device.state()).release_unannounced();
}

}  // namespace headrace::mr
