#include "kernel/bound_launch.hpp"

#include "array/access.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "kernel/geometry.hpp"
#include "kernel/pointers.hpp"
#include "stream/afterwards.hpp"

namespace headrace::detail {
namespace {

Mode mode_of(const Site& site) { return site.parameter.is_const() ? Mode::read : Mode::write; }

hr_location bare(std::uint64_t address) { return {sizeof(hr_location), nullptr, 0, address}; }

[[noreturn, gnu::cold]] void refuse_count(const Signature& signature, const std::string& name,
                                          std::size_t given) {
  const std::size_t count = signature.parameters.size();
  throw TypeError(concat(signature.text(name), " takes ", count,
                         count == 1 ? " argument" : " arguments", ", but was given ", given, "."));
}

}  // namespace

BoundLaunch::BoundLaunch(const LoadedKernel& kernel, const KernelState& state,
                         const LaunchConfig& config, std::span<const Argument> arguments)
    : kernel_(kernel), name_(state.name) {
  const bool strict = state.module.source.strict;
  const Signature& signature = kernel.signature;
  const std::size_t count = signature.parameters.size();
  if (arguments.size() != count) refuse_count(signature, name_, arguments.size());
  const Parameter* parameters = signature.parameters.data();
  Slot* slots = slots_.make_unset(count);
  void** values = values_.make_unset(count);
  const hr_location** locations = locations_.make_unset(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Site site{name_, signature, i, parameters[i], arguments[i]};
    if (!passes_address(site)) {
      values[i] = const_cast<std::byte*>(convert_value(site, slots[i].value));
      locations[i] = nullptr;
      continue;
    }
    const Checks checks = strict ? site.argument.checks : Checks::none;
    const auto* array = std::get_if<const Array*>(&site.argument.value);
    hr_location& at = slots[i].location;
    at = array != nullptr ? bind_own(site, checks, (*array)->buffer(), *array)
                          : bind_other_pointer(site, checks);
    values[i] = &at.address;
    locations[i] = at.memory == nullptr && at.address == 0 ? nullptr : &at;
  }
  empty_grid_ = !set_geometry(launch_, config, kernel, state);
  launch_.argument_count = count;
  launch_.values = values;
  launch_.sizes = signature.sizes.data();
  launch_.locations = locations;
}

hr_location BoundLaunch::bind_other_pointer(Site site, Checks checks) {
  const Argument::Value& value = site.argument.value;
  if (const auto* array = std::get_if<const ForeignArray*>(&value))
    return bind_foreign(site, checks, **array);
  if (const auto* buffer = std::get_if<const Buffer*>(&value))
    return bind_own(site, checks, **buffer, nullptr);
  if (const auto* view = std::get_if<const HostView*>(&value)) {
    // Alignment does not matter yet, since a misaligned array is copied.
    const Layout& layout = (*view)->layout;
    check_memory(site, {&(*view)->dtype, layout.extent(), 0, (*view)->read_only, &layout}, checks);
    has_host_memory_ = true;
    return bare(0);
  }
  const std::uint64_t address = convert_address(site, kernel_.device, checks);
  has_stray_address_ |=
      address != 0 && Allocation::find(kernel_.device, {address, address + 1}) == nullptr;
  return bare(address);
}

inline hr_location BoundLaunch::bind_own(const Site& site, Checks checks, const Buffer& buffer,
                                         const Array* array) {
  const hr_location at = array != nullptr ? location_of(*array) : location_of(buffer);
  const auto bytes = static_cast<std::int64_t>(buffer.nbytes());
  const Extent untyped{.count = bytes, .high = bytes};
  const Layout* layout = array != nullptr ? &array->layout() : nullptr;
  check_memory(
      site,
      {array != nullptr ? &array->dtype() : nullptr, layout != nullptr ? layout->extent() : untyped,
       position_of(at), buffer.read_only(), layout},
      checks);
  Access& access = accesses_.emplace_back(access_to(buffer, mode_of(site)));
  // Nothing says that a kernel keeps to an unchecked view.
  if (checks == Checks::none) access.range = {0, buffer.allocation().size()};
  return at;
}

hr_location BoundLaunch::bind_foreign(const Site& site, Checks checks, const ForeignArray& array) {
  check_memory(
      site, {array.untyped ? nullptr : &array.dtype, array.extent, array.address, array.read_only},
      checks);
  if (array.extent.count == 0) return bare(array.address);
  const ByteRange addresses{array.address + array.extent.low, array.address + array.extent.high};
  Access& access = accesses_.emplace_back(nullptr, addresses, mode_of(site),
                                          array.stream ? &*array.stream : nullptr);
  if (std::shared_ptr<Allocation> own = Allocation::find(kernel_.device, addresses)) {
    access.allocation = own.get();
    access.range = own->offsets_of(addresses);
    const std::int64_t first = static_cast<std::int64_t>(access.range.begin) - array.extent.low;
    return found_.emplace_back(std::move(own))->at(first);
  }
  foreign_.emplace_back(&array, accesses_.size() - 1);
  return bare(array.address);
}

void BoundLaunch::submit(StreamState& stream) {
  Image& image = kernel_.image;
  const bool capturing = stream.capturing();
  if (capturing) import_foreign();
  const std::size_t variables = image.has_variables ? image.add_accesses(accesses_, capturing) : 0;
  Ordering ordering(stream, accesses_.span());
  const char* name = name_.c_str();
  if (CaptureSink* graph = ordering.capture()) {
    graph->keep(image.handle);
    auto kept = std::make_shared<std::string>(name_);
    name = kept->c_str();
    graph->keep(std::move(kept));
  }
  if (has_stray_address_) ordering.note_visible();
  ordering.submit(LaunchCommand{kernel_.handle, &launch_, image.id, name});
  const Tick tick = ordering.finish();
  if (image.has_variables && ordering.capture() == nullptr)
    image.note_launch({&stream, tick}, variables);
  if (!foreign_.empty() && !stream.known_done(tick)) hold_foreign({&stream, tick});
}

// A graph outlives the call, so it needs views that keep the memory and can be ordered later.
void BoundLaunch::import_foreign() {
  DeviceState& device = kernel_.device;
  for (const auto& [array, position] : foreign_) {
    Access& access = accesses_[position];
    const auto& view = found_.emplace_back(std::make_shared<Allocation>(
        device, MemoryKind::device, access.range,
        array->hold != nullptr ? array->hold(array->context, Device(device)) : nullptr, Stamp{}));
    access = {view.get(), {0, view->size()}, access.mode};
  }
}

// On its owner's stream an array needs no holding: its library reuses the memory only behind us.
void BoundLaunch::hold_foreign(const Stamp& stamp) {
  std::vector<std::shared_ptr<void>> held;
  std::uint64_t bytes = 0;
  for (const auto& [array, position] : foreign_) {
    const bool on_own_stream = array->stream && &array->stream->state() == stamp.stream;
    if (array->hold == nullptr || (on_own_stream && array->frees_on_stream)) continue;
    held.push_back(array->hold(array->context, Device(kernel_.device)));
    bytes += array->extent.high - array->extent.low;
  }
  if (held.empty()) return;
  Afterwards& afterwards = Afterwards::of(kernel_.device);
  afterwards.add({stamp}, bytes, [held = std::move(held)] {});
  afterwards.collect_and_bound();
}

}  // namespace headrace::detail
