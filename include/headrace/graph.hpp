// Two ways to make many small launches cheap: record them once, or submit them in groups.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "headrace/scope.hpp"
#include "headrace/stream.hpp"

namespace headrace {

struct MemoryRegion;

namespace detail {
class GraphState;
}

/// Launches, copies and fills that were recorded in place of running. It keeps what they use alive.
class Graph {
 public:
  Device device() const;
  /// How many commands it has.
  std::size_t size() const;
  /// Whether it is one of the driver's graphs. Otherwise a launch replays its commands one by one.
  bool native() const;
  /// Queues all of it, behind every conflicting use of its memory.
  void launch(const std::optional<Stream>& stream = {}) const;
  void launch(const Stream& stream) const;

 private:
  friend class Capture;
  friend std::vector<MemoryRegion> regions_of(const Graph& graph);
  explicit Graph(std::shared_ptr<detail::GraphState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::GraphState> state_;
};

/// While it is open, work on the stream is recorded, whichever thread issues it, and waiting is an
/// Error. Destroying it unfinished throws the recording away.
class Capture {
 public:
  explicit Capture(const Stream& stream);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

  /// It can be launched once the capture has finished.
  const Graph& graph() const { return graph_; }
  const Graph& finish();

 private:
  std::optional<Stream> stream_;  // Empty once it has finished.
  Graph graph_;
};

/// While it is open, work on the stream is held back and submitted in groups, with the same
/// results. Whatever could observe that work submits it first.
class Batching {
 public:
  explicit Batching(const Stream& stream);
  Batching(const Batching&) = delete;
  Batching& operator=(const Batching&) = delete;
  /// Finishes; a failure is thrown by the stream's next synchronize.
  ~Batching();

  /// Submits what is pending.
  void finish();

 private:
  std::optional<Stream> stream_;  // Empty once it has finished, or if nothing can be held back.
};

/// Records what `work` queues on the stream, which is current meanwhile.
template <class Work>
Graph capture(const Stream& stream, Work work) {
  const Use current(stream);
  Capture recording(stream);
  work();
  return recording.finish();
}

/// Batches what `work` queues on the stream, which is current meanwhile.
template <class Work>
void batch(const Stream& stream, Work work) {
  const Use current(stream);
  Batching open(stream);
  work();
  open.finish();
}

}  // namespace headrace
