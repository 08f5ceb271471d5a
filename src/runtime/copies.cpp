// The members of Buffer and Array that move data: each chooses a route through transfer/.
#include <array>

#include "array/access.hpp"
#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "headrace/scope.hpp"
#include "runtime/captures.hpp"
#include "transfer/device_copy.hpp"
#include "transfer/host_array.hpp"
#include "transfer/host_transfer.hpp"

namespace headrace {

using namespace detail;

namespace {

void check_writable(bool read_only) {
  if (read_only) throw ValueError("The target is read-only. Write to a copy of it instead.");
}

void check_dtypes(const DType& to, const DType& from) {
  if (to == from) return;
  throw TypeError(concat("Cannot copy ", from.name(), " elements into an array of ", to.name(),
                         ". Convert them first, or use .view() to copy the bytes."));
}

void check_sizes(std::size_t to, std::size_t from) {
  if (to == from) return;
  throw ValueError(concat("Cannot copy ", from, " bytes into ", to,
                          ". Slice the larger side to the same size."));
}

Array broadcast(const Array& array, const Dims& shape) {
  if (array.shape() == shape) return array;
  return {array.buffer(), -array.layout().extent().low, array.dtype(),
          array.layout().broadcast_to(shape)};
}

bool may_overlap(const Buffer& a, const Buffer& b) {
  const hr_location at_a = location_of(a);
  const hr_location at_b = location_of(b);
  if (at_a.address == 0 && &a.allocation() != &b.allocation()) return false;
  return position_of(at_a) < position_of(at_b) + b.nbytes() &&
         position_of(at_b) < position_of(at_a) + a.nbytes();
}

// A host view may be of the array's own memory, if another library has a view of that.
bool may_overlap(const Array& array, const HostView& view) {
  if (!array.device().host_can_access(array.memory())) return false;
  const std::uint64_t start = location_of(array.buffer()).address;
  const auto first = reinterpret_cast<std::uintptr_t>(view.data);
  return start < first + view.layout.extent().high &&
         first + view.layout.extent().low < start + array.buffer().nbytes();
}

// Host memory that is a view of a device's own must be up to date before the CPU touches it.
void wait_for_host_view(DeviceState& device, const HostView& view, Mode mode) {
  const auto first = reinterpret_cast<std::uintptr_t>(view.data);
  const ByteRange addresses{first + view.layout.extent().low, first + view.layout.extent().high};
  if (const std::shared_ptr<Allocation> own = Allocation::find(device, addresses)) {
    wait_on_host({own.get(), own->offsets_of(addresses), mode});
  }
}

Array scratch_like(const Array& array, const Stream& stream) {
  return empty(array.shape(), array.dtype(), {.stream = stream});
}

HostView cpu_view(const Array& array, Mode mode, const Stream& stream) {
  wait_on_host(access_to(array.buffer(), mode));
  stream.state().synchronize(Interruptible::yes);
  return {reinterpret_cast<std::byte*>(location_of(array).address), array.dtype(), array.layout()};
}

// A stream of either device serves. A capture on the source's must not miss the copy.
Stream stream_for_copy(const Device& to, const Device& from, const std::optional<Stream>& given) {
  if (to == from) return choose_stream(to, given);
  if (given) return choose_stream(given->device() == from ? from : to, given);
  const Stream reading = current_stream(from);
  return reading.state().capturing() ? reading : current_stream(to);
}

// These devices share no events, so the host stands between them and waits.
void copy_between_devices(const Array& to, const Array& from, const std::optional<Stream>& given) {
  const auto stream_of = [&given](const Array& side, const Array& other) {
    return choose_stream(side.device(),
                         given && given->device() == other.device() ? std::nullopt : given);
  };
  const Stream reading = stream_of(from, to);
  const Stream writing = stream_of(to, from);
  for (const Stream* side : {&reading, &writing})
    refuse_wait_in_capture(side, "A copy between these devices");
  if (from.buffer().allocation().device.has(HR_DEVICE_HOST_ACCESSIBLE)) {
    return to.copy_from(cpu_view(from, Mode::read, reading), writing);
  }
  if (to.buffer().allocation().device.has(HR_DEVICE_HOST_ACCESSIBLE)) {
    return from.copy_to(cpu_view(to, Mode::write, writing), reading);
  }
  const auto bytes = std::make_unique_for_overwrite<std::byte[]>(from.nbytes());
  const HostView between{bytes.get(), from.dtype(), Layout(from.shape(), from.dtype().size())};
  from.copy_to(between, reading);
  to.copy_from(between, writing);
}

Array shaped_like(const Buffer& buffer, const DType& dtype, const Layout& layout) {
  check_sizes(buffer.nbytes(), layout.nbytes());
  return {buffer, 0, dtype, Layout(layout.shape(), dtype.size())};
}

HostView bytes_view(std::span<const std::byte> bytes) {
  return {const_cast<std::byte*>(bytes.data()), DType::of<std::uint8_t>(),
          Layout({std::ssize(bytes)}, 1)};
}

}  // namespace

void Array::copy_from(const Array& source, const std::optional<Stream>& stream) const {
  check_writable(read_only());
  check_dtypes(dtype_, source.dtype_);
  const Array from = broadcast(source, shape());
  if (!device().state().reaches(source.device().state()))
    return copy_between_devices(*this, from, stream);
  const Stream on = stream_for_copy(device(), source.device(), stream);
  if (size() == 0) return;
  if (!may_overlap(buffer_, source.buffer_)) return copy_on_device(*this, from, on.state());
  const Array scratch = scratch_like(source, on);
  copy_on_device(scratch, source, on.state());
  copy_on_device(*this, broadcast(scratch, shape()), on.state());
}

void Array::copy_from(const HostView& source, const std::optional<Stream>& stream) const {
  check_writable(read_only());
  check_dtypes(dtype_, source.dtype);
  const bool same_shape = source.layout.shape() == shape();
  if (!same_shape) static_cast<void>(source.layout.broadcast_to(shape()));
  const Stream on = choose_stream(device(), stream);
  if (size() == 0) return;
  // The source may change once this returns, so a graph gets a copy of it as it is now.
  if (on.state().capturing()) return copy_from(asarray(source, {.stream = Stream(device())}), on);
  if (!same_shape || !contiguous() || may_overlap(*this, source)) {
    return copy_from(asarray(source, {.stream = on}), on);
  }
  wait_for_host_view(on.state().device, source, Mode::read);
  upload(buffer_, ArraySource(source), on.state());
}

void Array::copy_to(const HostView& target, const std::optional<Stream>& stream) const {
  check_writable(target.read_only);
  check_dtypes(target.dtype, dtype_);
  const Dims& wanted = target.layout.shape();
  if (wanted != shape()) return broadcast(*this, wanted).copy_to(target, stream);
  const Stream on = choose_stream(device(), stream);
  refuse_wait_in_capture(&on, "A download");
  if (size() == 0) return;
  if (!contiguous() || may_overlap(*this, target)) {
    const Array scratch = scratch_like(*this, on);
    copy_on_device(scratch, *this, on.state());
    return scratch.copy_to(target, on);
  }
  wait_for_host_view(on.state().device, target, Mode::write);
  download(ArrayTarget(target), buffer_, on.state());
}

Array Array::copy(const std::optional<Stream>& stream) const {
  Array result = empty(shape(), dtype_, {device(), stream, memory()});
  result.copy_from(*this, stream);
  return result;
}

Array Array::to(const Device& device, const std::optional<Stream>& stream) const {
  if (device == this->device()) return *this;
  const bool stream_is_there = stream && stream->device() == device;
  Array result = empty(shape(), dtype_, {device, stream_is_there ? stream : std::nullopt});
  result.copy_from(*this, stream);
  return result;
}

void Array::fill(const Scalar& value, const std::optional<Stream>& stream) const {
  std::array<std::byte, 16> element{};
  Scalar::Fit fit = value.store(dtype_, element.data());
  if (fit == Scalar::Fit::wrong_kind) fit = value.whole().store(dtype_, element.data());
  if (fit == Scalar::Fit::stored) return fill(std::span(element).first(dtype_.size()), stream);
  const std::string start =
      concat("Cannot fill an array of ", dtype_.name(), " with ", value.text());
  if (fit == Scalar::Fit::out_of_range)
    throw OverflowError(concat(start, ": it holds ", range_text(dtype_), "."));
  throw TypeError(start + ". Convert the value to that type first.");
}

void Array::fill(std::span<const std::byte> element, const std::optional<Stream>& stream) const {
  check_writable(read_only());
  check_sizes(dtype_.size(), element.size());
  const Stream on = choose_stream(device(), stream);
  if (size() == 0) return;
  if (contiguous()) return fill_on_device(buffer_, element, on.state());
  const Array one = empty({}, dtype_, {.stream = on});
  fill_on_device(one.buffer(), element, on.state());
  copy_on_device(*this, broadcast(one, shape()), on.state());
}

void Buffer::copy_from(const Buffer& source, const std::optional<Stream>& stream) const {
  copy_from(Array(source), stream);
}

void Buffer::copy_from(const Array& source, const std::optional<Stream>& stream) const {
  shaped_like(*this, source.dtype(), source.layout()).copy_from(source, stream);
}

void Buffer::copy_from(HostView source, const std::optional<Stream>& stream) const {
  source.swapped_unit = 0;
  shaped_like(*this, source.dtype, source.layout).copy_from(source, stream);
}

void Buffer::copy_from(std::span<const std::byte> source,
                       const std::optional<Stream>& stream) const {
  copy_from(bytes_view(source), stream);
}

void Buffer::copy_to(std::span<std::byte> target, const std::optional<Stream>& stream) const {
  check_sizes(target.size(), nbytes_);
  Array(*this).copy_to(bytes_view(target), stream);
}

}  // namespace headrace
