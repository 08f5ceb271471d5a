// Making buffers and arrays.
#include <algorithm>

#include "array/access.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "headrace/scope.hpp"
#include "order/export.hpp"
#include "runtime/captures.hpp"
#include "runtime/resources.hpp"
#include "stream/afterwards.hpp"

namespace headrace {

using namespace detail;

namespace {

std::shared_ptr<Allocation> allocate(std::size_t nbytes, const Placement& where) {
  if (nbytes > INT64_MAX)
    throw OverflowError(concat("Cannot allocate ", nbytes, " bytes: that is past 2**63."));
  Stream stream = choose_stream(where.device, where.stream);
  DeviceState& device = stream.state().device;
  Afterwards::of(device).collect_and_bound();
  return std::make_shared<Allocation>(Resources::of(device).for_new_blocks(where.memory), nbytes,
                                      std::move(stream));
}

// Captured work has not run, and is not ordered.
Stamp work_so_far(const std::optional<Stream>& producer) {
  if (!producer || producer->state().captured()) return {};
  return {&producer->state(), producer->state().note_unseen_work()};
}

}  // namespace

Buffer::Buffer(std::size_t nbytes, const Placement& where)
    : allocation_(allocate(nbytes, where)), nbytes_(nbytes) {}

Array empty(Dims shape, const DType& dtype, const Placement& where) {
  Layout layout(std::move(shape), dtype.size());
  const Buffer buffer(layout.nbytes(), where);
  return {buffer, 0, dtype, std::move(layout)};
}

Array zeros(Dims shape, const DType& dtype, const Placement& where) {
  Array array = empty(std::move(shape), dtype, where);
  Array(array.buffer()).fill(0, where.stream);
  return array;
}

Array full(Dims shape, const Scalar& value, const DType& dtype, const Placement& where) {
  Array array = empty(std::move(shape), dtype, where);
  array.fill(value, where.stream);
  return array;
}

Array asarray(const HostView& source, const Placement& where) {
  Array array = empty(source.layout.shape(), source.dtype, where);
  array.copy_from(source, where.stream);
  return array;
}

Array view_foreign(const ForeignMemory& memory, const DType& dtype, Layout layout) {
  DeviceState& device = memory.home.device.state();
  const Extent extent = layout.extent();
  const ByteRange addresses{memory.address + extent.low, memory.address + extent.high};
  if (extent.count > 0 && (addresses.begin == 0 || addresses.begin > memory.address ||
                           addresses.end < memory.address)) {
    throw ValueError(concat("An array of shape ", tuple_text(layout.shape()), " and strides ",
                            tuple_text(layout.strides()), " cannot lie at the address ",
                            memory.address, "."));
  }
  Afterwards::of(device).collect_and_bound();

  std::shared_ptr<Allocation> allocation =
      extent.count > 0 ? Allocation::find(device, addresses) : nullptr;
  const bool ask_owner = !memory.ready_on && allocation != nullptr && memory.owner != nullptr;
  const Stamp ready =
      ask_owner ? work_so_far(memory.owner->current_stream()) : work_so_far(memory.ready_on);
  std::uint64_t offset = 0;
  if (allocation == nullptr) {
    allocation =
        std::make_shared<Allocation>(device, memory.home.memory, addresses, memory.owner, ready);
  } else {
    const ByteRange offsets = allocation->offsets_of(addresses);
    offset = offsets.begin;
    if (ready.stream != nullptr) allocation->uses().note(offsets, Mode::write, ready);
  }
  const Buffer buffer(std::move(allocation), offset, addresses.end - addresses.begin,
                      memory.read_only);
  return {buffer, -extent.low, dtype, std::move(layout)};
}

// The default stream is the one that consumers which ignore the answer use, and it lasts.
Stream export_address(const Array& array) {
  refuse_wait_in_capture(nullptr, "Exporting");
  Stream stream = array.device().default_stream();
  const Access access = access_to(array.buffer(), Mode::write);
  hand_over(access, {stream});
  access.allocation->add_lasting_viewer(stream);
  access.allocation->note_unknown_stream();
  return stream;
}

}  // namespace headrace
