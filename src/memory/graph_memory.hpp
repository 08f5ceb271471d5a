// The memory of graphs that other libraries capture.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "headrace/mr/foreign.hpp"
#include "stream/stream_state.hpp"

namespace headrace::detail {

/// Frees a block after the next wait for the whole device.
void free_behind_device(std::shared_ptr<MemoryResource> resource, const Block& block) noexcept;

/// A block that graphs may use. They replay on unknown streams, so it is freed behind the device.
struct GraphBlock {
  GraphBlock(std::shared_ptr<MemoryResource> source, const Block& held)
      : resource(std::move(source)), block(held) {}
  GraphBlock(const GraphBlock&) = delete;
  GraphBlock& operator=(const GraphBlock&) = delete;
  ~GraphBlock() { free_behind_device(std::move(resource), block); }

  std::shared_ptr<MemoryResource> resource;
  const Block block;
  /// If just one graph has it, and made it on this stream: that graph may use it again there.
  std::optional<std::pair<mr::GraphId, const StreamState*>> home;
};

/// Which blocks belong to which graphs, on one device.
class GraphMemory {
 public:
  using Held = std::shared_ptr<GraphBlock>;

  explicit GraphMemory(DeviceState&) {}
  static GraphMemory& of(DeviceState& device) { return per_device<GraphMemory>(device); }

  void begin(mr::GraphId id);
  void end(mr::GraphId id);
  void release(mr::GraphId id);
  void release_unannounced();

  /// Whether an announced capture is going on.
  bool capturing() { return open_count_ != 0 && still_capturing(); }

  /// A block that the capture on `stream` has finished with, or null.
  Held reuse(std::size_t bytes, const Stream& stream);
  /// Gives a block to every graph that is being captured. `made_on` is set if it is new.
  void tie(const Held& held, const Stream* made_on);
  /// The borrower has finished with a block, which it used on `stream` alone.
  void offer(const Held& held, const Stream& stream);

 private:
  struct Graph {
    int users = 0;
    bool open = false;
    std::optional<Stream> stream;  // One that was seen capturing.
    std::map<const GraphBlock*, Held> blocks;
    std::multimap<std::pair<const StreamState*, std::size_t>, Held> spare;
  };

  bool still_capturing();
  void close(Graph& graph);

  std::mutex mutex_;
  std::map<mr::GraphId, Graph> graphs_;
  std::vector<Held> unannounced_;
  std::atomic<int> open_count_{0};
};

}  // namespace headrace::detail
