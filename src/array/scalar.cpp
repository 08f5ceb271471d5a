#include "headrace/scalar.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "headrace/detail/text.hpp"

namespace headrace {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class T>
void put(std::byte* out, T value) {
  std::memcpy(out, &value, sizeof value);
}

// Rounds once, to the nearest even, into 16 bits of which `fraction_bits` are the fraction.
std::uint16_t narrow(double value, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int infinity = (2 * bias + 1) << fraction_bits;
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return sign | infinity | 1 << (fraction_bits - 1);
  if (std::isinf(value)) return sign | infinity;
  if (value == 0) return sign;
  const int exponent = std::max(std::ilogb(value), 1 - bias);
  // The leading bit, and any carry out of the rounding, add to the exponent's field.
  const double steps = std::nearbyint(std::scalbn(std::fabs(value), fraction_bits - exponent));
  const int bits = ((exponent + bias - 1) << fraction_bits) + static_cast<int>(steps);
  return sign | std::min(bits, infinity);
}

void put_real(std::byte* out, double value, bool bfloat, std::uint32_t size) {
  if (size == 8) return put(out, value);
  if (size == 4) return put(out, static_cast<float>(value));
  put(out, narrow(value, bfloat ? 7 : 10));
}

std::uint64_t largest(const DType& type) {
  if (type.kind() == DType::Kind::boolean) return 1;
  const bool is_signed = type.kind() == DType::Kind::signed_integer;
  return UINT64_MAX >> (64 - 8 * type.size() + (is_signed ? 1 : 0));
}

std::string real_text(double value) {
  char text[32];
  return {text, std::to_chars(text, text + sizeof text, value).ptr};
}

}  // namespace

Scalar Scalar::huge_integer(double nearest) {
  Scalar huge(nearest);
  huge.kind_ = Kind::integer;
  huge.huge_ = true;
  return huge;
}

std::string Scalar::text() const {
  if (kind_ == Kind::complex)
    return detail::concat("(", real_text(real_), ", ", real_text(imag_), "j)");
  if (kind_ == Kind::real || huge_) return real_text(real_);
  return detail::concat(negative_ ? "-" : "", magnitude_);
}

Scalar Scalar::whole() const {
  if (kind_ != Kind::real || !std::isfinite(real_) || std::trunc(real_) != real_) return *this;
  if (std::fabs(real_) >= 0x1p64) return huge_integer(real_);
  Scalar integer(static_cast<std::uint64_t>(std::fabs(real_)));
  integer.negative_ = real_ < 0;
  return integer;
}

Scalar::Fit Scalar::store_integer(const DType& type, std::byte* out) const {
  if (kind_ > Kind::integer) return Fit::wrong_kind;
  const bool is_signed = type.kind() == DType::Kind::signed_integer;
  const std::uint64_t limit = !negative_ ? largest(type) : is_signed ? largest(type) + 1 : 0;
  if (huge_ || magnitude_ > limit) return Fit::out_of_range;
  const std::uint64_t bits = negative_ ? 0 - magnitude_ : magnitude_;
  switch (type.size()) {
    case 1:
      put(out, static_cast<std::uint8_t>(bits));
      break;
    case 2:
      put(out, static_cast<std::uint16_t>(bits));
      break;
    case 4:
      put(out, static_cast<std::uint32_t>(bits));
      break;
    default:
      put(out, bits);
  }
  return Fit::stored;
}

Scalar::Fit Scalar::store_any(const DType& type, std::byte* out) const {
  if (type.is_integer() || type.kind() == DType::Kind::boolean) return store_integer(type, out);
  if (type.kind() == DType::Kind::opaque) return Fit::wrong_kind;
  const bool to_complex = type.kind() == DType::Kind::complex;
  if (kind_ == Kind::complex && !to_complex) return Fit::wrong_kind;
  const std::uint32_t size = to_complex ? type.size() / 2 : type.size();

  double real = real_;
  if (kind_ <= Kind::integer && !huge_) {
    // Straight to float, since going through double would round twice.
    real = size == 4 ? static_cast<float>(magnitude_) : static_cast<double>(magnitude_);
    if (negative_) real = -real;
  }
  put_real(out, real, type.kind() == DType::Kind::bfloat, size);
  if (to_complex) put_real(out + size, imag_, false, size);
  return Fit::stored;
}

std::string range_text(const DType& type) {
  const std::uint64_t top = largest(type);
  if (type.kind() != DType::Kind::signed_integer) return detail::concat("0 to ", top);
  return detail::concat("-", top + 1, " to ", top);
}

}  // namespace headrace
