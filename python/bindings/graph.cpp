#include "headrace/graph.hpp"

#include <nanobind/stl/string.h>

#include "areas.hpp"
#include "convert.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "interpreter.hpp"

namespace headrace::python {

using namespace nb::literals;

namespace {

// A `with` block that opens a Capture or a Batching, and makes its stream current.
template <class Open>
class Block {
 public:
  explicit Block(Stream stream) : stream_(std::move(stream)) {}

  Open& enter() {
    if (open_ != nullptr) throw Error("This block is already open. Ask the stream for another.");
    open_ = std::make_unique<Open>(stream_);
    enter_scope(this, stream_);
    return *open_;
  }

  void exit(bool finish) {
    if (open_ == nullptr) throw Error("This block was never entered.");
    const std::unique_ptr<Open> open = std::move(open_);
    exit_scope(this);
    if (finish) open->finish();
  }

  const Stream& stream() const { return stream_; }

 private:
  Stream stream_;
  std::unique_ptr<Open> open_;
};

template <class Open>
nb::class_<Block<Open>> bind_block(nb::module_& m, const char* name, const char* what) {
  return nb::class_<Block<Open>>(m, name, nb::is_final())
      .def("__repr__",
           [what](const Block<Open>& self) {
             return detail::concat("<", what, " on ", self.stream().device().name(),
                                   ", for a with block>");
           })
      .def(
          "__exit__",
          [](Block<Open>& self, nb::handle type, nb::handle, nb::handle) {
            self.exit(type.is_none());
          },
          "type"_a.none(), "value"_a.none(), "traceback"_a.none());
}

}  // namespace

void bind_graphs(nb::module_& m, nb::class_<Stream>& stream_type) {
  nb::class_<Graph>(m, "Graph", nb::is_final(), nb::is_weak_referenceable(),
                    "Work that Stream.capture() recorded. It keeps what it uses alive.")
      .def_prop_ro("device", &Graph::device, "The device that it runs on.")
      .def_prop_ro("native", &Graph::native,
                   "Whether it is a graph of the driver's, or is replayed.")
      .def(
          "launch",
          [](const Graph& self, nb::handle stream) {
            if (const Stream* own = instance<Stream>(stream)) return self.launch(*own);
            self.launch(to_stream(stream, self.device()));
          },
          "stream"_a = nb::none(),
          "Queues all of it on `stream`, or else on the device's current stream.")
      .def("__repr__", [](const Graph& self) {
        return detail::concat("<Graph of ", self.size(), " commands on ", self.device().name(),
                              ">");
      });

  bind_block<Capture>(m, "_CaptureBlock", "capture")
      .def("__enter__", [](Block<Capture>& self) -> Graph { return self.enter().graph(); });
  bind_block<Batching>(m, "_BatchBlock", "batch").def("__enter__", [](Block<Batching>& self) {
    self.enter();
  });

  stream_type
      .def(
          "capture", [](const Stream& self) { return Block<Capture>(self); },
          "`with stream.capture() as graph:` records the stream's work in place of running it.")
      .def(
          "batch", [](const Stream& self) { return Block<Batching>(self); },
          "`with stream.batch():` submits the stream's work in groups, with the same results.");
}

}  // namespace headrace::python
