#pragma once

#include <array>
#include <list>
#include <vector>

#include "graph/native_graph.hpp"

namespace headrace::detail {

/// The graphs of one stream's batches, by their sequence of kernels.
class GraphCache {
 public:
  static constexpr std::size_t max_sequences = 64;

  explicit GraphCache(DeviceState& device) : device_(device) {}

  /// A graph that does what the list of launches does, valid until the next call; or null, to
  /// replay the list.
  const NativeGraph* graph_for(const CommandList& commands);

 private:
  struct Executable {
    std::unique_ptr<NativeGraph> graph;
    CommandList commands;  // What it does now.
  };
  struct Sequence {
    std::vector<std::uint64_t> identities;
    // Two take turns, so that one is patched while the other runs.
    std::array<Executable, 2> executables;
    std::size_t uses = 0;
    bool refused = false;
  };

  Sequence& sequence_of(const CommandList& commands);

  DeviceState& device_;
  std::list<Sequence> sequences_;  // The most recently used first.
  std::vector<std::uint64_t> scratch_;
};

}  // namespace headrace::detail
