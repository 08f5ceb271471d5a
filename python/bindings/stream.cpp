#include <nanobind/stl/string.h>

#include <algorithm>
#include <climits>

#include "areas.hpp"
#include "convert.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/dlpack.hpp"
#include "headrace/error.hpp"
#include "interpreter.hpp"

namespace headrace::python {

using namespace nb::literals;
using detail::concat;

namespace {

template <class... Then>
nb::object awaitable(const Event& event, const Then&... then) {
  return nb::module_::import_("headrace._awaiting")
      .attr("wait")(event, then...)
      .attr("__await__")();
}

void add_callback(const Stream& stream, nb::handle function) {
  if (PyCallable_Check(function.ptr()) == 0) refuse_type("A callback", "callable", function);
  // It would only make a coroutine, which no one would run.
  const nb::object code = attribute(function, "__code__");
  if (code.is_valid() &&
      (nb::cast<int>(nb::getattr(code, "co_flags", nb::int_(0))) & CO_COROUTINE) != 0) {
    throw TypeError("A callback cannot be async. In a coroutine, `await stream` instead.");
  }
  stream.add_callback([kept = keep(nb::borrow(function))] { run_callback(kept.get()); });
  finish_at_exit(stream.device());
}

}  // namespace

void bind_streams(nb::module_& m) {
  nb::class_<Event>(m, "Event", nb::is_final(), nb::is_weak_referenceable(),
                    "A point in a stream's work, from Stream.record().")
      .def_prop_ro("device", &Event::device, "The device of its stream.")
      .def_prop_ro("done", &Event::done, "Whether the work before it has finished. Does not wait.")
      .def("synchronize", &Event::synchronize, "Waits for the work before the event.")
      .def("__await__", [](const Event& self) { return awaitable(self); })
      .def("elapsed_time", &Event::elapsed_time, "end"_a,
           "Milliseconds from this event to `end`. Both need timing=True; waits for them.")
      .def("__repr__",
           [](const Event& self) { return concat("<Event on ", self.device().name(), ">"); });

  nb::class_<Stream> type(
      m, "Stream", nb::is_final(), nb::is_weak_referenceable(), nb::pooled(),
      "A queue of work on a device. `with stream:` makes it and its device current.");
  bind_graphs(m, type);
  type.def(
          "__init__",
          [](Stream* self, nb::handle device, nb::handle priority, bool non_blocking) {
            const auto level = static_cast<int>(
                std::clamp<std::int64_t>(to_integer(priority, "priority"), INT_MIN, INT_MAX));
            const std::optional<Device> given = to_device(device);
            new (self) Stream(given ? *given : current_device(), {level, non_blocking});
          },
          "device"_a = nb::none(), nb::kw_only(), "priority"_a = 0, "non_blocking"_a = true)
      .def_static(
          "from_external",
          [](nb::handle object) { return required_stream(object, {}, "from_external's argument"); },
          "obj"_a.none(), "Adopts another library's stream, which it keeps alive, or a raw handle.")
      .def_prop_ro("device", &Stream::device, "The device that it queues work on.")
      .def_prop_ro("ptr", &Stream::ptr,
                   "The driver's handle. No other live stream of the device has it.")
      .def_prop_ro("done", &Stream::done, "Whether all work so far has finished. Does not wait.")
      .def("synchronize", &Stream::synchronize,
           "Waits for all work so far, and raises a callback's exception.")
      .def(
          "wait",
          [](const Stream& self, nb::handle other) {
            if (const Event* event = instance<Event>(other)) return self.wait(*event);
            self.wait(required_stream(other, self.device(), "What a stream waits for"));
          },
          "event_or_stream"_a.none(),
          "Makes later work on this stream wait. The caller waits only for another back end or "
          "GPU.")
      .def("record", &Stream::record, "timing"_a = false, "An event for the work queued so far.")
      .def("add_callback", add_callback, "fn"_a.none(),
           "Calls fn() on another thread after the work so far. Later work waits for it.")
      .def("__await__",
           [](const Stream& self) {
             return awaitable(self.record(),
                              nb::cpp_function([self] { self.rethrow_callback_error(); }));
           })
      .def("__cuda_stream__",
           [](const Stream& self) {
             if (!dl::stream_handle(self))
               throw TypeError(
                   concat("A stream of ", self.device().name(), " is not a CUDA stream."));
             return nb::make_tuple(0, self.ptr());
           })
      .def("__enter__",
           [](nb::pointer_and_handle<Stream> self) {
             enter_scope(self.p, *self.p);
             return self.h;
           })
      .def("__exit__", [](const Stream& self, const nb::args&) { exit_scope(&self); })
      .def("__eq__", &Stream::operator==, nb::is_operator())
      .def("__hash__",
           [](const Stream& self) { return reinterpret_cast<std::uintptr_t>(&self.state()); })
      .def("__repr__", [](const Stream& self) {
        const bool is_default = self == self.device().default_stream();
        return concat("<Stream ", is_default ? "(default)" : concat(self.ptr()), " on ",
                      self.device().name(), ">");
      });

  m.def(
      "current_stream", [](nb::handle device) { return current_stream(to_device(device)); },
      "device"_a = nb::none(),
      "The stream of an enclosing `with`, else the device's default stream.");
}

}  // namespace headrace::python
