#include "kernel/values.hpp"

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"

namespace headrace::detail {
namespace {

bool is_number(const Parameter& parameter) { return parameter.lane.kind() != DType::Kind::opaque; }

[[noreturn]] void refuse_number(const Site& site, const DType& type, const Scalar* given) {
  if (given == nullptr) throw TypeError(site.refusal(". Pass a number."));
  if (given->kind() == Scalar::Kind::complex) {
    throw TypeError(site.refusal(". Pass its real part, if that is what you mean."));
  }
  throw TypeError(site.refusal(
      concat(", which would drop a fraction. Pass an integer from ", range_text(type), ".")));
}

void store(const Site& site, const Scalar& value, const DType& type, std::byte* out) {
  const Scalar::Fit fit = value.store(type, out);
  if (fit == Scalar::Fit::stored) [[likely]] {
    return;
  }
  if (fit == Scalar::Fit::wrong_kind) refuse_number(site, type, &value);
  throw OverflowError(
      site.refusal(concat(", which holds ", range_text(type),
                          ". Pass a value in that range, or widen the parameter.")));
}

std::span<const std::byte> own_bytes(const Argument& argument) {
  if (const auto* value = std::get_if<Argument::Bytes>(&argument.value)) return value->bytes;
  if (const auto* number = std::get_if<Argument::Number>(&argument.value)) return number->bytes;
  if (const auto* view = std::get_if<const HostView*>(&argument.value)) {
    const HostView& array = **view;
    if (array.layout.extent().count == 1 && array.swapped_unit == 0)
      return {array.data, array.dtype.size()};
  }
  return {};
}

const std::byte* convert_composite(const Site& site, std::byte* scratch) {
  const Parameter& parameter = site.parameter;
  const auto* lanes = std::get_if<Argument::Lanes>(&site.argument.value);
  if (lanes != nullptr && is_number(parameter) && lanes->values.size() == parameter.lanes) {
    for (std::size_t i = 0; i < parameter.lanes; ++i) {
      store(site, lanes->values[i], parameter.lane, scratch + i * parameter.lane.size());
    }
    return scratch;
  }
  const std::span<const std::byte> bytes = own_bytes(site.argument);
  if (bytes.size() == parameter.size) return bytes.data();
  throw TypeError(site.refusal(
      concat(", of ", parameter.size, " bytes. Pass ",
             is_number(parameter) ? concat("a tuple of ", parameter.lanes, " numbers, or ") : "",
             "a NumPy scalar, a ctypes value or bytes of that size.")));
}

}  // namespace

const std::byte* convert_any_value(const Site& site, std::byte* scratch) {
  const Parameter& parameter = site.parameter;
  const bool complex = (parameter.flags & HR_PARAMETER_COMPLEX) != 0;
  if (!is_number(parameter) || (parameter.lanes > 1 && !complex)) {
    return convert_composite(site, scratch);
  }
  const DType type = complex ? DType(DType::Kind::complex, parameter.size) : parameter.lane;
  const auto* number = std::get_if<Argument::Number>(&site.argument.value);
  if (number == nullptr) refuse_number(site, type, nullptr);
  store(site, number->value, type, scratch);
  return scratch;
}

}  // namespace headrace::detail
