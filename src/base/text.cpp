#include "headrace/detail/text.hpp"

#include <array>
#include <vector>

namespace headrace::detail {

std::string join(std::span<const std::string> items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) {
    if (&item != items.data()) text += separator;
    text += item;
  }
  return text;
}

std::string tuple_text(std::span<const std::int64_t> values) {
  std::vector<std::string> items;
  for (const std::int64_t value : values) items.push_back(std::to_string(value));
  return concat("(", join(items), values.size() == 1 ? ",)" : ")");
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return concat(bytes, bytes == 1 ? " byte" : " bytes");
  constexpr std::array units{" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
  std::size_t unit = 0;
  while (unit + 1 < units.size() && bytes >> (10 * unit + 20) != 0) ++unit;
  const double value = static_cast<double>(bytes) / static_cast<double>(1024ULL << 10 * unit);
  const auto hundredths = static_cast<std::uint64_t>(value * 100);
  return concat(hundredths / 100, ".", hundredths / 10 % 10, hundredths % 10, units.at(unit));
}

}  // namespace headrace::detail
