#pragma once

#include <memory>

#include "order/capture.hpp"
#include "stream/stream_state.hpp"

namespace headrace::detail {

/// Takes one piece of work for the graph that another library is capturing on `stream`. No event
/// can order that graph: earlier conflicts are settled by waiting on the host, and its replays are
/// not ordered. What the work needs lives as long as the graph.
std::shared_ptr<CaptureSink> foreign_graph(StreamState& stream);

}  // namespace headrace::detail
