#include "headrace/graph.hpp"

#include "graph/batcher.hpp"
#include "graph/graph_state.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "runtime/captures.hpp"
#include "stream/streams.hpp"

namespace headrace {

using namespace detail;

namespace {

std::atomic<int> open_captures{0};

void end_capture(const Stream& stream) {
  stream.state().set_capture(nullptr);
  --open_captures;
}

}  // namespace

void detail::refuse_on_capturing(const Stream& stream, const char* what) {
  if (!stream.state().capturing()) return;
  throw Error(concat(what, " is not possible inside a capture, whose work is only recorded. ",
                     "Do it before the block, or after launching the graph."));
}

void detail::refuse_wait_in_capture(const Stream* stream, const char* what) {
  if (open_captures.load(std::memory_order_relaxed) == 0) return;
  if (stream != nullptr) refuse_on_capturing(*stream, what);
  for (const Stream& current : current_scope().streams()) refuse_on_capturing(current, what);
}

Device Graph::device() const { return Device(state_->device); }

std::size_t Graph::size() const { return state_->size(); }

bool Graph::native() const { return state_->native(); }

void Graph::launch(const std::optional<Stream>& stream) const {
  state_->launch(choose_stream(device(), stream).state());
}

// Counting the stream's lease, as a copy does, is slow for a launch.
void Graph::launch(const Stream& stream) const {
  StreamState& state = stream.state();
  if (&state.device != &state_->device || state.borrowed) return launch(std::optional(stream));
  state_->launch(state);
}

Capture::Capture(const Stream& stream)
    : stream_(on_this_thread(stream)), graph_(std::make_shared<GraphState>(stream.state().device)) {
  require_usable();
  if (!stream_->state().set_capture(graph_.state_)) {
    throw Error(
        "The stream is already being captured. To nest graphs, capture the inner one first and "
        "launch it inside.");
  }
  ++open_captures;
}

Capture::~Capture() {
  if (!stream_ || forked()) return;
  end_capture(*stream_);
  graph_.state_->abandon();
}

const Graph& Capture::finish() {
  if (const std::optional<Stream> stream = std::exchange(stream_, std::nullopt)) {
    end_capture(*stream);
    graph_.state_->finish();
  }
  return graph_;
}

// Another library may use or destroy its stream at any time, so nothing is held back there.
Batching::Batching(const Stream& stream) {
  if (stream.state().borrowed) return;
  Batcher::of(stream.state()).open();
  stream_ = stream;
}

Batching::~Batching() {
  if (!stream_ || forked()) return;
  StreamState& stream = stream_->state();
  try {
    finish();
  } catch (...) {
    stream.keep_error(std::current_exception());
  }
}

void Batching::finish() {
  if (const std::optional<Stream> stream = std::exchange(stream_, std::nullopt))
    Batcher::of(stream->state()).close();
}

}  // namespace headrace
