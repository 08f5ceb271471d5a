#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace headrace {

/// The type of an array's elements, always in native byte order.
class DType {
 public:
  enum class Kind : std::uint8_t {
    boolean,
    signed_integer,
    unsigned_integer,
    floating,
    bfloat,
    complex,
    opaque  ///< Records, dates, text and the like: bytes with a name, which the core only moves.
  };

  constexpr DType(Kind kind, std::uint32_t size) : kind_(kind), size_(size) {}
  /// Equal names and sizes give equal types.
  static DType opaque(std::string_view name, std::uint32_t size);
  /// A number's type by NumPy's name for it, such as "float32"; also "bfloat16".
  static std::optional<DType> named(std::string_view name);

  template <class T>
  static constexpr DType of() {
    if constexpr (std::is_same_v<T, bool>) {
      return {Kind::boolean, 1};
    } else if constexpr (std::is_integral_v<T>) {
      return {std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer, sizeof(T)};
    } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
      return {Kind::floating, sizeof(T)};
    } else {
      static_assert(
          std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>,
          "Use DType::opaque for a type that is not a number.");
      return {Kind::complex, sizeof(T)};
    }
  }

  Kind kind() const { return kind_; }
  std::uint32_t size() const { return size_; }
  bool is_integer() const {
    return kind_ == Kind::signed_integer || kind_ == Kind::unsigned_integer;
  }
  std::string name() const;

  bool operator==(const DType&) const = default;

 private:
  Kind kind_;
  std::uint32_t size_;
  const std::string* opaque_name_ = nullptr;  // Interned, so that it compares by address.
};

}  // namespace headrace
