// `__cuda_sizeof__` on Headrace's objects, and what headrace._sizes needs from the core.
#include "headrace/sizes.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "areas.hpp"
#include "convert.hpp"
#include "headrace/arrow.hpp"
#include "headrace/dlpack.hpp"
#include "headrace/error.hpp"
#include "headrace/graph.hpp"

namespace headrace::python {

using namespace nb::literals;

namespace {

nb::dict to_answer(const std::vector<MemoryRegion>& regions) {
  nb::list entries;
  for (const MemoryRegion& region : regions) {
    const auto [form, value] = *region.allocation;
    nb::dict entry;
    entry["kind"] = region.kind;
    entry["device"] = region.device;
    entry["logical"] = region.logical;
    entry["span"] = region.span;
    entry["allocated"] = region.allocated;
    entry["allocation"] =
        nb::make_tuple(form == BlockId::Form::address ? "address" : "headrace", value);
    entries.append(entry);
  }
  nb::dict answer;
  answer["version"] = 0;
  answer["regions"] = entries;
  return answer;
}

template <class T>
void add_protocol() {
  nb::cpp_function_def([](const T& self) { return to_answer(regions_of(self)); },
                       nb::scope(nb::type<T>()), nb::name("__cuda_sizeof__"), nb::is_method(),
                       "The regions of memory that it holds. headrace.getsizeof adds them up.");
}

// Takes headrace._sizes_regions.Region. `tokens` numbers the identities that are not addresses.
MemoryRegion to_region(nb::handle given, const nb::dict& tokens) {
  MemoryRegion region{.kind = to_text(given.attr("kind"), "kind"),
                      .device = nb::cast<DeviceKey>(given.attr("device")),
                      .logical = nb::cast<std::uint64_t>(given.attr("logical")),
                      .span = nb::cast<std::uint64_t>(given.attr("span")),
                      .allocated = nb::cast<std::optional<std::uint64_t>>(given.attr("allocated")),
                      .at_least = nb::cast<std::uint64_t>(given.attr("at_least"))};
  if (const nb::object address = given.attr("address"); !address.is_none()) {
    region.allocation = {BlockId::Form::address, nb::cast<std::uint64_t>(address)};
  } else if (const nb::object token = given.attr("token"); !token.is_none()) {
    const nb::object number = tokens.attr("setdefault")(token, tokens.size());
    region.allocation = {BlockId::Form::token, nb::cast<std::uint64_t>(number)};
  }
  return region;
}

nb::tuple add_up(const nb::list& given) {
  const nb::dict tokens;
  std::vector<MemoryRegion> regions;
  for (const nb::handle region : given) regions.push_back(to_region(region, tokens));
  const Footprint size = total(regions);
  return nb::make_tuple(size.logical, size.span, size.allocated, size.by_kind, size.by_device,
                        size.exact);
}

nb::tuple reach(nb::handle shape, nb::handle strides, nb::handle item_size) {
  const std::int64_t size = to_integer(item_size, "The item size");
  const Dims dims = to_dims(shape, "The shape");
  const Layout layout =
      strides.is_none() ? Layout(dims, size) : Layout(dims, to_dims(strides, "The strides"), size);
  const Extent& extent = layout.extent();
  return nb::make_tuple(layout.nbytes(), extent.low, extent.high - extent.low);
}

nb::object home_of_address(std::uint64_t address) {
  const std::optional<AddressHome> home = locate(address);
  if (!home) return nb::none();
  const dl::Place place = dl::place_of(home->device, home->memory);
  return nb::make_tuple(std::string(name_of(home->memory)), nb::make_tuple(place.type, place.id));
}

// The capsule keeps its tensor, and so calls the deleter itself.
nb::tuple peek(nb::handle capsule) {
  constexpr std::uint64_t flag_padded = 4;  // Elements below a byte take a whole one.
  const dl::Tensor* tensor = nullptr;
  std::uint64_t flags = 0;
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    const auto* managed =
        static_cast<dl::ManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
    dl::check_version(managed->version);
    tensor = &managed->tensor;
    flags = managed->flags;
  } else if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0) {
    tensor = &static_cast<dl::LegacyManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"))
                  ->tensor;
  } else {
    refuse_type("What __dlpack__ returns", "a capsule that has not been used yet", capsule);
  }
  if ((flags & dl::flag_copied) != 0) throw nb::buffer_error("It made a copy.");

  // As a tensor of bytes it measures in elements, whatever its dtype.
  dl::Tensor bytes = *tensor;
  bytes.dtype.bits = 8;
  const Extent extent = dl::extent_of(bytes);
  const int lane_bits = (flags & flag_padded) != 0 ? (tensor->dtype.bits + 7) / 8 * 8
                                                   : static_cast<int>(tensor->dtype.bits);
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(tensor->data), tensor->byte_offset,
                        lane_bits * tensor->dtype.lanes, extent.count, extent.low, extent.high);
}

}  // namespace

void bind_sizes(nb::module_& m) {
  add_protocol<Buffer>();
  add_protocol<Array>();
  add_protocol<arrow::Column>();
  add_protocol<arrow::Batch>();
  add_protocol<arrow::Table>();
  add_protocol<Graph>();
  m.def("_add_up", add_up, "Footprint's fields, for a list of regions.");
  m.def("_reach", reach, "shape"_a.none(), "strides"_a.none(), "item_size"_a,
        "The logical size, the lowest byte counted from the first element, and the span.");
  m.def("_locate", home_of_address, "The kind and device of an address, if a back end knows it.");
  m.def("_peek", peek, "capsule"_a.none(),
        "A DLPack tensor's data, byte offset and bits an element, and its count, low and high in "
        "elements.");
}

}  // namespace headrace::python
