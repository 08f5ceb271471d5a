#include "kernel/values.hpp"

#include <algorithm>
#include <bit>

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"

namespace headrace::detail {
namespace {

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
  if (lanes != nullptr && parameter.is_numeric() && lanes->values.size() == parameter.lanes) {
    std::fill_n(scratch, parameter.size, std::byte{0});
    for (std::size_t i = 0; i < parameter.lanes; ++i) {
      store(site, lanes->values[i], parameter.lane, scratch + i * parameter.lane.size());
    }
    return scratch;
  }
  // cuComplex.h's types are float2 and double2.
  const auto* number = std::get_if<Argument::Number>(&site.argument.value);
  if (number != nullptr && number->value.kind() == Scalar::Kind::complex && parameter.lanes == 2 &&
      (parameter.lane == DType::of<float>() || parameter.lane == DType::of<double>())) {
    store(site, number->value, {DType::Kind::complex, parameter.size}, scratch);
    return scratch;
  }
  const std::span<const std::byte> bytes = own_bytes(site.argument);
  if (bytes.size() == parameter.size) return bytes.data();
  const bool named_by_size = parameter.type_name.starts_with(concat(parameter.size, " "));
  throw TypeError(
      site.refusal(concat(named_by_size ? "" : concat(", of ", parameter.size, " bytes"), ". Pass ",
                          parameter.is_numeric() && parameter.lanes > 1
                              ? concat("a tuple of ", parameter.lanes, " numbers, or ")
                              : "",
                          "a NumPy scalar, a ctypes value or bytes of that size.")));
}

// Signed or not: whichever holds the value.
const std::byte* convert_any_integer(const Site& site, const Scalar& value, std::byte* scratch) {
  const DType as_unsigned(DType::Kind::unsigned_integer, site.parameter.size);
  const DType as_signed(DType::Kind::signed_integer, site.parameter.size);
  const Scalar::Fit fit = value.store(as_unsigned, scratch);
  if (fit == Scalar::Fit::wrong_kind) refuse_number(site, as_unsigned, &value);
  if (fit == Scalar::Fit::stored || value.store(as_signed, scratch) == Scalar::Fit::stored)
    return scratch;
  throw OverflowError(
      site.refusal(concat(", which holds ", range_text(as_signed), " or ", range_text(as_unsigned),
                          ". Pass a value in that range.")));
}

// A number without a width of its own takes the parameter's, and keeps its kind.
const std::byte* convert_vague(const Site& site, std::byte* scratch) {
  const std::uint32_t size = site.parameter.size;
  const auto* number = std::get_if<Argument::Number>(&site.argument.value);
  if (number != nullptr && site.parameter.is_numeric())
    return convert_any_integer(site, number->value, scratch);
  if (number == nullptr || !number->bytes.empty() || !std::has_single_bit(size)) {
    return convert_composite(site, scratch);
  }
  const Scalar::Kind kind = number->value.kind();
  if (kind == Scalar::Kind::complex && (size == 8 || size == 16)) {
    store(site, number->value, {DType::Kind::complex, size}, scratch);
  } else if (kind == Scalar::Kind::real && size >= 2 && size <= 8) {
    store(site, number->value, {DType::Kind::floating, size}, scratch);
  } else if ((kind == Scalar::Kind::integer || kind == Scalar::Kind::boolean) && size <= 8) {
    return convert_any_integer(site, number->value, scratch);
  } else {
    return convert_composite(site, scratch);
  }
  return scratch;
}

const std::byte* convert_handle(const Site& site, const Argument::Handle& handle) {
  const Parameter& parameter = site.parameter;
  if (!parameter.may_be_address() && !(parameter.lane.is_integer() && parameter.lanes == 1 &&
                                       parameter.size == sizeof handle.value)) {
    throw TypeError(
        site.refusal(". A handle needs an integer of 8 bytes. Check the order of the arguments."));
  }
  return reinterpret_cast<const std::byte*>(&handle.value);
}

}  // namespace

const std::byte* convert_any_value(Site site, std::byte* scratch) {
  const Parameter& parameter = site.parameter;
  if (const auto* handle = std::get_if<Argument::Handle>(&site.argument.value))
    return convert_handle(site, *handle);
  if (parameter.vague) return convert_vague(site, scratch);
  const bool complex = parameter.is_complex();
  if (!parameter.is_numeric() || (parameter.lanes > 1 && !complex)) {
    return convert_composite(site, scratch);
  }
  const DType type = complex ? DType(DType::Kind::complex, parameter.size) : parameter.lane;
  const auto* number = std::get_if<Argument::Number>(&site.argument.value);
  if (number == nullptr) refuse_number(site, type, nullptr);
  store(site, number->value, type, scratch);
  return scratch;
}

}  // namespace headrace::detail
