#include "headrace/replay.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "areas.hpp"
#include "convert.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/memory.hpp"
#include "headrace/mr/limiting.hpp"
#include "headrace/mr/native.hpp"
#include "interpreter.hpp"

namespace headrace::python {

using namespace nb::literals;

namespace {

std::shared_ptr<MemoryResource> resource_to_replay(const std::string& name, const Device& device,
                                                   mr::PoolOptions options) {
  if (name == "direct") {
    const auto direct = std::make_shared<mr::DirectMemoryResource>(device);
    if (!options.maximum_size) return direct;
    return std::make_shared<mr::LimitingResourceAdaptor>(direct, *options.maximum_size);
  }
  if (name == "native") return std::make_shared<mr::NativeMemoryResource>(device);
  if (name == "slab") options.backing = mr::Backing::slab;
  return std::make_shared<mr::PoolMemoryResource>(device, MemoryKind::device, options);
}

nb::object replay_log(nb::handle path, const std::vector<std::string>& names, nb::handle where,
                      const std::optional<std::string>& initial,
                      const std::optional<std::string>& maximum, nb::handle progress) {
  const Device device = where.is_none() ? simulated_device() : *to_device(where);
  mr::PoolOptions options;
  if (initial) options.initial_size = bytes_of(*initial, device, "The initial pool size");
  if (maximum) options.maximum_size = bytes_of(*maximum, device, "The maximum pool size");
  device.trim();
  std::vector<std::shared_ptr<MemoryResource>> resources;
  for (const auto& name : names) resources.push_back(resource_to_replay(name, device, options));

  const ReplayResult result = replay(to_path(path), resources, [&](std::uint64_t bytes) {
    if (const Gil gil; gil) progress(bytes);
  });

  const nb::handle dict(reinterpret_cast<PyObject*>(&PyDict_Type));
  nb::list figures;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const ReplayResult::Resource& each = result.resources[i];
    figures.append(dict("name"_a = names[i], "peak_reserved_bytes"_a = each.peak_reserved_bytes,
                        "failures"_a = each.failures,
                        "first_failure_line"_a = each.first_failure_line,
                        "seconds"_a = each.seconds, "reserved_bytes"_a = each.reserved_bytes));
  }
  return dict("allocations"_a = result.allocations, "frees"_a = result.frees,
              "logged_failures"_a = result.logged_failures, "streams"_a = result.streams,
              "peak_live_bytes"_a = result.peak_live_bytes,
              "final_live_bytes"_a = result.final_live_bytes, "warnings"_a = result.warnings,
              "step"_a = result.step, "live_bytes"_a = result.live_bytes, "resources"_a = figures);
}

}  // namespace

void bind_replay(nb::module_& m) {
  m.def("_replay", replay_log, "path"_a, "resources"_a, "device"_a.none(), "initial"_a.none(),
        "maximum"_a.none(), "progress"_a);
  m.def("_check_size", [](const std::string& text) { bytes_of(text, simulated_device()); });
  m.def("_size_text", detail::size_text);
}

}  // namespace headrace::python
