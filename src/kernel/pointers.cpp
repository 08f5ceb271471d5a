#include "kernel/pointers.hpp"

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"
#include "order/allocation.hpp"

namespace headrace::detail {
namespace {

using Kind = DType::Kind;

bool integral(const DType& type) { return type.is_integer() || type.kind() == Kind::boolean; }

bool elements_match(const Parameter& parameter, const DType& given) {
  const DType& lane = parameter.lane;
  if (lane == given || lane.kind() == Kind::opaque || parameter.vague) return true;
  if ((parameter.flags & HR_PARAMETER_CHARACTER) != 0) return true;
  if (integral(lane)) return integral(given) && given.size() == lane.size();
  return lane.kind() == Kind::floating && given == DType(Kind::complex, 2 * lane.size());
}

[[noreturn]] void refuse_elements(const Site& site) {
  const Parameter& parameter = site.parameter;
  const DType wanted =
      parameter.is_complex() ? DType(Kind::complex, parameter.size) : parameter.lane;
  throw TypeError(site.refusal(
      concat(". Convert it to ", wanted.name(), ", or wrap it in headrace.unchecked().")));
}

void refuse_null_reference(const Site& site, std::string_view adjective) {
  if (site.parameter.passing != HR_PASS_REFERENCE) return;
  throw ValueError(
      site.refusal(", which must refer to something. Pass an array with an element.", adjective));
}

// A language that pads three lanes to four would run past the end of such an array.
bool has_unpadded_rows(const Parameter& parameter, const Layout* layout) {
  if (parameter.lanes != 3 || layout == nullptr || layout->shape().empty()) return false;
  return layout->shape().back() == 3 && 4 * layout->item_size() == parameter.size;
}

bool device_knows(DeviceState& device, std::uint64_t address) {
  if (Allocation::find(device, {address, address + 1}) != nullptr) return true;
  const auto identify = device.api.native.address_identify;
  hr_native_address found{sizeof found};
  return identify != nullptr && call(identify, address, &found) == HR_OK &&
         (found.ordinal == device.ordinal || found.kind != HR_MEMORY_DEVICE);
}

}  // namespace

bool is_address_in_vague_value(Site site) {
  const Argument::Value& value = site.argument.value;
  const auto* view = std::get_if<const HostView*>(&value);
  if (view == nullptr) {
    return std::holds_alternative<const Array*>(value) ||
           std::holds_alternative<const Buffer*>(value) ||
           std::holds_alternative<const ForeignArray*>(value) ||
           std::holds_alternative<std::nullptr_t>(value);
  }
  const HostView& array = **view;
  if (site.argument.checks != Checks::all || array.layout.extent().count != 1 ||
      array.dtype.size() != site.parameter.size) {
    return true;
  }
  // CuPy would pass its value, and any other array here passes its address.
  throw TypeError(
      site.refusal(", which may be a value or a pointer: the binary does not tell. Pass its "
                   "element, as in a[0], "
                   "or wrap it in headrace.unchecked() for its address.",
                   "one-element "));
}

void check_any_memory(Site site, Offered memory, Checks checks) {
  if (checks == Checks::none) return;
  const Parameter& parameter = site.parameter;
  const Extent& extent = memory.extent;
  if (memory.dtype != nullptr && !elements_match(parameter, *memory.dtype)) refuse_elements(site);
  if (extent.count == 0) return refuse_null_reference(site, "zero-length ");
  if (!extent.contiguous && checks == Checks::all) {
    throw ValueError(
        site.refusal(", which expects C-contiguous elements. Pass a copy (.copy()), or wrap it in "
                     "headrace.strided() if the kernel takes strides.",
                     "strided or transposed "));
  }
  if (memory.read_only && !parameter.is_const()) {
    throw ValueError(site.refusal(
        ", through which the kernel may write. Make the parameter const, pass a copy, or wrap it "
        "in headrace.unchecked().",
        "read-only "));
  }
  if ((memory.position & (parameter.alignment - 1)) != 0) {
    throw ValueError(site.refusal(concat(", which needs an alignment of ", parameter.alignment,
                                         " bytes. Slice at a multiple of that, or pass a copy."),
                                  "misaligned "));
  }
  if (checks == Checks::all && has_unpadded_rows(parameter, memory.layout)) {
    throw TypeError(site.refusal(
        ", whose three lanes take the room of four. Pad the last axis from 3 to 4, or point to "
        "single elements in the kernel."));
  }
  if (parameter.type == HR_TYPE_STRUCT && parameter.size != 0 && memory.dtype != nullptr) {
    const std::int64_t bytes = extent.count * memory.dtype->size();
    if (bytes % parameter.size != 0) {
      throw TypeError(site.refusal(
          concat(": its ", bytes, " bytes are not a whole number of structs of ", parameter.size,
                 ". Check the dtype's fields and padding, or wrap it in headrace.unchecked().")));
    }
  }
}

std::uint64_t convert_address(const Site& site, DeviceState& device, Checks checks) {
  std::uint64_t address = 0;
  if (!std::holds_alternative<std::nullptr_t>(site.argument.value)) {
    const auto* number = std::get_if<Argument::Number>(&site.argument.value);
    if (number == nullptr || number->value.kind() != Scalar::Kind::integer ||
        number->value.store(DType::of<std::uint64_t>(), reinterpret_cast<std::byte*>(&address)) !=
            Scalar::Fit::stored) {
      throw TypeError(site.refusal(
          site.parameter.passing == HR_PASS_REFERENCE
              ? ". A reference is an address: pass an array of one element, or take it by value."
              : ". Pass an array (from headrace.asarray(), or an Arrow column's .values), a Buffer "
                "or None."));
    }
    if (address == 0 && device.lacks_addresses) {
      throw TypeError(site.refusal(concat(", and memory on ", device.name,
                                          " has no addresses, so every .ptr is 0. Pass the array "
                                          "itself, or None for a null pointer.")));
    }
  }
  if (checks == Checks::none) return address;
  if (address == 0) {
    refuse_null_reference(site, "");
  } else if (!device_knows(device, address)) {
    throw TypeError(site.refusal(concat(
        ", and that is no address that ", device.name,
        " knows. Check the order of the arguments, pass the array itself, or wrap the address in "
        "headrace.unchecked().")));
  }
  return address;
}

}  // namespace headrace::detail
