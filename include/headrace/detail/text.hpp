#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace headrace::detail {

/// Joins text and integers into a message.
template <class... Parts>
[[gnu::cold, gnu::noinline]] std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

std::string join(std::span<const std::string> items, std::string_view separator = ", ");

/// As Python writes a tuple: "(3,)" or "(2, 3)".
std::string tuple_text(std::span<const std::int64_t> values);

/// "512 bytes" or "1.50 GiB".
std::string size_text(std::uint64_t bytes);

}  // namespace headrace::detail
