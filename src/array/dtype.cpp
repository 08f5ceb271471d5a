#include "headrace/dtype.hpp"

#include <array>
#include <mutex>
#include <set>
#include <utility>

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"

namespace headrace {
namespace {

using enum DType::Kind;

constexpr std::array<std::pair<std::string_view, DType>, 15> numbers{{
    {"float32", {floating, 4}},
    {"float64", {floating, 8}},
    {"float16", {floating, 2}},
    {"bfloat16", {bfloat, 2}},
    {"int32", {signed_integer, 4}},
    {"int64", {signed_integer, 8}},
    {"int16", {signed_integer, 2}},
    {"int8", {signed_integer, 1}},
    {"uint8", {unsigned_integer, 1}},
    {"uint16", {unsigned_integer, 2}},
    {"uint32", {unsigned_integer, 4}},
    {"uint64", {unsigned_integer, 8}},
    {"bool", {boolean, 1}},
    {"complex64", {complex, 8}},
    {"complex128", {complex, 16}},
}};

}  // namespace

DType DType::opaque(std::string_view name, std::uint32_t size) {
  if (size == 0) {
    throw TypeError(detail::concat("The type ", name, " has no size. Give it one, as in 'S8'."));
  }
  static std::mutex mutex;
  static auto& names = *new std::set<std::string, std::less<>>;
  DType type(Kind::opaque, size);
  const std::lock_guard lock(mutex);
  type.opaque_name_ = &*names.emplace(name).first;
  return type;
}

std::optional<DType> DType::named(std::string_view name) {
  for (const auto& [known, type] : numbers) {
    if (known == name) return type;
  }
  return std::nullopt;
}

std::string DType::name() const {
  if (opaque_name_ != nullptr) return *opaque_name_;
  for (const auto& [known, type] : numbers) {
    if (type == *this) return std::string(known);
  }
  return detail::concat("V", size_);
}

}  // namespace headrace
