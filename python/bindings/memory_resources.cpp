// One handle for every resource. The classes of headrace.mr wrap it.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "convert.hpp"
#include "headrace/error.hpp"
#include "headrace/mr/failure_callback.hpp"
#include "headrace/mr/foreign.hpp"
#include "headrace/mr/limiting.hpp"
#include "headrace/mr/logging.hpp"
#include "headrace/mr/native.hpp"
#include "headrace/mr/statistics.hpp"
#include "headrace/mr/tracking.hpp"
#include "headrace/scope.hpp"
#include "memory.hpp"
#include "memory_callables.hpp"

namespace headrace::python {

using namespace nb::literals;
using namespace mr;

namespace {

struct Handle {
  explicit Handle(std::shared_ptr<MemoryResource> made,
                  std::unique_ptr<Referents> held = std::make_unique<Referents>())
      : resource(std::move(made)),
        lender(std::make_shared<ForeignAllocator>(resource)),
        referents(std::move(held)) {
    referents->belong_to(resource);
  }

  template <class T>
  T* find() const {
    return dynamic_cast<T*>(resource.get());
  }
  template <class T>
  T& as() const {
    return dynamic_cast<T&>(*resource);
  }
  std::uint64_t size(nb::handle object, const char* what) const {
    return bytes_of(to_size(object, what), resource->device(), what);
  }
  Stream stream(nb::handle object) const {
    return choose_stream(resource->device(), to_stream(object, resource->device()));
  }

  std::shared_ptr<MemoryResource> resource;
  std::shared_ptr<ForeignAllocator> lender;
  std::unique_ptr<Referents> referents;  // The last, so that it never outlives the two owners.
};

using Upstream = nb::pointer_and_handle<Handle>;

// There is no tp_clear, since every cycle passes through a list that has one.
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  return nb::inst_ready(self) ? nb::inst_ptr<Handle>(self)->referents->traverse(visit, arg) : 0;
}

template <class T, class... Args>
Handle make(Args&&... args) {
  return Handle(std::make_shared<T>(std::forward<Args>(args)...));
}

// Not for a pool, which gives its slabs back to the upstream after it has been destroyed.
template <class T, class... Args>
Handle adapt(Upstream upstream, std::unique_ptr<Referents> held, Args&&... args) {
  Handle made(std::make_shared<T>(upstream.p->resource, std::forward<Args>(args)...),
              std::move(held));
  made.referents->adapt(upstream.h, *upstream.p->referents);
  return made;
}

template <class T, class Convert>
Handle adapt_calling(Upstream upstream, Convert convert, nb::handle function) {
  auto held = std::make_unique<Referents>();
  auto callback = convert(held->hold(function));
  return adapt<T>(upstream, std::move(held), std::move(callback));
}

std::optional<std::uint64_t> optional_size(nb::handle object, const Device& device,
                                           const char* what) {
  if (object.is_none()) return std::nullopt;
  return bytes_of(to_size(object, what), device, what);
}

PoolOptions pool_options(const Device& device, nb::handle initial, nb::handle maximum,
                         nb::handle backing) {
  return {optional_size(initial, device, "initial_pool_size").value_or(0),
          optional_size(maximum, device, "maximum_pool_size"), to_backing(backing)};
}

const char* class_of(const Handle& self) {
  if (self.find<PoolMemoryResource>() != nullptr) return "PoolMemoryResource";
  if (self.find<NativeMemoryResource>() != nullptr) return "NativeMemoryResource";
  if (self.find<LimitingResourceAdaptor>() != nullptr) return "LimitingResourceAdaptor";
  if (self.find<StatisticsResourceAdaptor>() != nullptr) return "StatisticsResourceAdaptor";
  if (self.find<TrackingResourceAdaptor>() != nullptr) return "TrackingResourceAdaptor";
  if (self.find<LoggingResourceAdaptor>() != nullptr) return "LoggingResourceAdaptor";
  if (self.find<ResourceAdaptor>() != nullptr) return "UpstreamResourceAdaptor";
  if (self.find<DirectMemoryResource>() == nullptr) return "MemoryResource";
  if (self.resource->kind() == MemoryKind::managed) return "ManagedMemoryResource";
  return self.resource->kind() == MemoryKind::pinned ? "PinnedHostMemoryResource"
                                                     : "DirectMemoryResource";
}

std::optional<Handle> upstream_of(const Handle& self) {
  if (const auto* adaptor = self.find<ResourceAdaptor>()) return Handle(adaptor->upstream());
  const auto* pool = self.find<PoolMemoryResource>();
  if (pool == nullptr || pool->upstream() == nullptr) return std::nullopt;
  return Handle(pool->upstream());
}

nb::tuple to_tuple(const AllocationCounts& counts) {
  return nb::make_tuple(counts.current_bytes, counts.current_count, counts.peak_bytes,
                        counts.peak_count, counts.total_bytes, counts.total_count);
}

void bind_constructors(nb::class_<Handle>& type) {
  const auto any = nb::arg().none();
  type.def_static("current", [](const Device& device) { return Handle(device.memory_resource()); })
      .def_static("direct",
                  [](const Device& device, std::string_view memory) {
                    return make<DirectMemoryResource>(device, parse_memory_kind(memory));
                  })
      .def_static(
          "native",
          [](const Device& device, nb::handle initial, nb::handle threshold) {
            return make<NativeMemoryResource>(
                device, optional_size(initial, device, "initial_pool_size").value_or(0),
                optional_size(threshold, device, "release_threshold").value_or(UINT64_MAX));
          },
          any, any, any)
      .def_static(
          "pool",
          [](const Device& device, nb::handle memory, nb::handle initial, nb::handle maximum,
             nb::handle backing) {
            return make<PoolMemoryResource>(device, parse_memory_kind(to_text(memory, "memory")),
                                            pool_options(device, initial, maximum, backing));
          },
          any, any, any, any, any)
      .def_static("callback",
                  [](const Device& device, nb::handle memory, nb::handle allocate,
                     nb::handle deallocate, const std::string& name) {
                    auto held = std::make_unique<Referents>();
                    auto made = std::make_shared<CallbackMemoryResource>(
                        device, parse_memory_kind(to_text(memory, "memory")),
                        as_allocate(held->hold(allocate)), as_deallocate(held->hold(deallocate)),
                        name);
                    return Handle(std::move(made), std::move(held));
                  })
      .def(
          "pooled",
          [](const Handle& self, nb::handle initial, nb::handle maximum, nb::handle backing) {
            return make<PoolMemoryResource>(
                self.resource, pool_options(self.resource->device(), initial, maximum, backing));
          },
          any, any, any)
      .def(
          "limited",
          [](Upstream self, nb::handle limit) {
            return adapt<LimitingResourceAdaptor>(self, std::make_unique<Referents>(),
                                                  self.p->size(limit, "allocation_limit"));
          },
          any)
      .def("counted",
           [](Upstream self) {
             return adapt<StatisticsResourceAdaptor>(self, std::make_unique<Referents>());
           })
      .def("tracked",
           [](Upstream self, nb::handle locate) {
             return adapt_calling<TrackingResourceAdaptor>(self, as_locator, locate);
           })
      .def(
          "logged",
          [](Upstream self, nb::handle path) {
            return adapt<LoggingResourceAdaptor>(self, std::make_unique<Referents>(),
                                                 path.is_none() ? "" : to_path(path));
          },
          any)
      .def("retried", [](Upstream self, nb::handle callback) {
        return adapt_calling<FailureCallbackResourceAdaptor>(self, as_failure_callback, callback);
      });
}

void bind_particulars(nb::class_<Handle>& type) {
  const auto counter = [](const Handle& self) {
    return &self.as<StatisticsResourceAdaptor>().counter();
  };
  type.def("backing",
           [](const Handle& self) { return name_of(self.as<PoolMemoryResource>().backing()); })
      .def("peak_reserved",
           [](const Handle& self) { return self.as<PoolMemoryResource>().peak_reserved_bytes(); })
      .def("limit", [](const Handle& self) { return self.as<LimitingResourceAdaptor>().limit(); })
      .def("limited_bytes",
           [](const Handle& self) { return self.as<LimitingResourceAdaptor>().allocated_bytes(); })
      .def("counts", [=](const Handle& self) { return to_tuple(counter(self)->counts()); })
      .def("push_counts", [=](const Handle& self) { return to_tuple(counter(self)->push()); })
      .def("pop_counts", [=](const Handle& self) { return to_tuple(counter(self)->pop()); })
      .def("tracked_bytes",
           [](const Handle& self) { return self.as<TrackingResourceAdaptor>().allocated_bytes(); })
      .def("outstanding",
           [](const Handle& self) {
             nb::list blocks;
             for (const TrackedBlock& block : self.as<TrackingResourceAdaptor>().outstanding()) {
               blocks.append(nb::make_tuple(block.address, block.size, block.origin));
             }
             return blocks;
           })
      .def("report", [](const Handle& self) { return self.as<TrackingResourceAdaptor>().report(); })
      .def("log_path",
           [](const Handle& self) {
             const std::string& path = self.as<LoggingResourceAdaptor>().path();
             return checked(PyUnicode_DecodeFSDefault(path.c_str()));
           })
      .def("flush", [](const Handle& self) { self.as<LoggingResourceAdaptor>().flush(); });
}

}  // namespace

void bind_memory_resources(nb::module_& m) {
  const auto any = nb::arg().none();
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                                      {0, nullptr}};
  nb::class_<Handle> type(m, "_Resource", nb::is_final(), nb::type_slots(slots));
  type.def_prop_ro("device", [](const Handle& self) { return self.resource->device(); })
      .def_prop_ro("memory", [](const Handle& self) { return name_of(self.resource->kind()); })
      .def_prop_ro("class_name", class_of)
      .def("upstream", upstream_of)
      .def("is_current", [](const Handle& self) { return is_current(*self.resource); })
      .def("install", [](const Handle& self,
                         const Device& device) { device.set_memory_resource(self.resource); })
      .def("install_for_kind", [](const Handle& self) { set_resource_for_kind(self.resource); })
      .def(
          "allocate",
          [](const Handle& self, nb::handle nbytes, nb::handle stream) {
            return self.lender->allocate(to_byte_count(nbytes, "nbytes"), self.stream(stream));
          },
          any, any)
      .def(
          "deallocate",
          [](const Handle& self, nb::handle ptr, nb::handle nbytes, nb::handle stream) {
            self.lender->deallocate(to_address(ptr, "ptr"), self.stream(stream),
                                    to_byte_count(nbytes, "nbytes"));
          },
          any, any, any)
      .def("stats",
           [](const Handle& self) {
             const std::optional<MemoryStats> stats = self.resource->stats();
             return stats ? to_python(*stats) : nb::none();
           })
      .def("trim", [](const Handle& self) { self.resource->trim(); });
  bind_constructors(type);
  bind_particulars(type);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(drop_callables));
}

}  // namespace headrace::python
