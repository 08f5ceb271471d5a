#include "arrow/types.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "arrow/malformed.hpp"

namespace headrace::detail {
namespace {

using arrow::Field;
using Kind = Storage::Kind;

template <class T>
constexpr Storage fixed(std::int64_t lanes = -1) {
  return {Kind::fixed, DType::of<T>(), lanes};
}

struct Type {
  std::string_view format;  // One that ends in a colon is followed by parameters.
  std::string_view name;
  Storage storage = {Kind::other};
};

constexpr auto types = std::to_array<Type>({
    {"l", "int64", fixed<std::int64_t>()},
    {"i", "int32", fixed<std::int32_t>()},
    {"s", "int16", fixed<std::int16_t>()},
    {"c", "int8", fixed<std::int8_t>()},
    {"L", "uint64", fixed<std::uint64_t>()},
    {"I", "uint32", fixed<std::uint32_t>()},
    {"S", "uint16", fixed<std::uint16_t>()},
    {"C", "uint8", fixed<std::uint8_t>()},
    {"g", "float64", fixed<double>()},
    {"f", "float32", fixed<float>()},
    {"e", "float16", {Kind::fixed, {DType::Kind::floating, 2}}},
    {"b", "bool", {Kind::bits}},
    {"n", "null", {Kind::null}},
    {"u", "string", {Kind::variable, DType::of<std::int32_t>()}},
    {"U", "large_string", {Kind::variable, DType::of<std::int64_t>()}},
    {"z", "binary", {Kind::variable, DType::of<std::int32_t>()}},
    {"Z", "large_binary", {Kind::variable, DType::of<std::int64_t>()}},
    {"w:", "fixed_size_binary", {Kind::fixed}},
    {"d:", "decimal", {Kind::fixed}},
    {"tdD", "date32", fixed<std::int32_t>()},
    {"tdm", "date64", fixed<std::int64_t>()},
    {"tts", "time32[s]", fixed<std::int32_t>()},
    {"ttm", "time32[ms]", fixed<std::int32_t>()},
    {"ttu", "time64[us]", fixed<std::int64_t>()},
    {"ttn", "time64[ns]", fixed<std::int64_t>()},
    {"tss:", "timestamp[s]", fixed<std::int64_t>()},
    {"tsm:", "timestamp[ms]", fixed<std::int64_t>()},
    {"tsu:", "timestamp[us]", fixed<std::int64_t>()},
    {"tsn:", "timestamp[ns]", fixed<std::int64_t>()},
    {"tDs", "duration[s]", fixed<std::int64_t>()},
    {"tDm", "duration[ms]", fixed<std::int64_t>()},
    {"tDu", "duration[us]", fixed<std::int64_t>()},
    {"tDn", "duration[ns]", fixed<std::int64_t>()},
    {"tiM", "month_interval", fixed<std::int32_t>()},
    {"tiD", "day_time_interval", fixed<std::int32_t>(2)},
    {"tin", "month_day_nano_interval", fixed<std::uint8_t>(16)},
    {struct_format, "struct", {Kind::fields}},
    {"vu", "string_view"},
    {"vz", "binary_view"},
    {"+l", "list"},
    {"+L", "large_list"},
    {"+vl", "list_view"},
    {"+vL", "large_list_view"},
    {"+w:", "fixed_size_list"},
    {"+m", "map"},
    {"+ud:", "dense_union"},
    {"+us:", "sparse_union"},
    {"+r", "run_end_encoded"},
});

const Type* find_type(std::string_view format) {
  const auto* found = std::ranges::find_if(types, [format](const Type& type) {
    return type.format.ends_with(':') ? format.starts_with(type.format) : format == type.format;
  });
  return found == types.end() ? nullptr : found;
}

// Empty unless all of `text` is integers between commas.
std::vector<std::int32_t> integers(std::string_view text) {
  std::vector<std::int32_t> numbers;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data();;) {
    const auto [next, error] = std::from_chars(at, end, numbers.emplace_back());
    if (error != std::errc() || (next != end && *next != ',')) return {};
    if (next == end) return numbers;
    at = next + 1;
  }
}

std::optional<Storage> binary_storage(const std::vector<std::int32_t>& width) {
  if (width.size() != 1 || width[0] < 0) return std::nullopt;
  return fixed<std::uint8_t>(width[0]);
}

// The parameters are the precision, the scale and, unless they are 128, the bits.
std::optional<Storage> decimal_storage(const std::vector<std::int32_t>& parameters) {
  if (parameters.size() != 2 && parameters.size() != 3) return std::nullopt;
  const std::int32_t bits = parameters.size() == 3 ? parameters[2] : 128;
  if (bits == 32) return fixed<std::int32_t>();
  if (bits == 64) return fixed<std::int64_t>();
  if (bits == 128 || bits == 256) return fixed<std::int64_t>(bits / 64);
  return std::nullopt;
}

std::string plain_name(const std::string& format) {
  const Type* type = find_type(format);
  if (type == nullptr) return concat("'", format, "'");
  const std::string parameters = format.substr(type->format.size());
  if (parameters.empty()) return std::string(type->name);
  if (!type->name.ends_with(']')) return concat(type->name, "[", parameters, "]");
  return concat(type->name.substr(0, type->name.size() - 1), ", ", parameters, "]");
}

[[noreturn]] void refuse_type(const Field& column, const Field& part) {
  const std::string_view cast = part.format == "vu"   ? "Cast it to large_string, or leave"
                                : part.format == "vz" ? "Cast it to large_binary, or leave"
                                                      : "Leave";
  throw UnsupportedError(
      concat("Cannot upload ", label_of(column), ": its type is ", column.type_name(),
             ", and only fixed-width, string, binary and dictionary columns are supported. ", cast,
             " it out; of a table or batch, choose the others with columns=[...]."));
}

}  // namespace

std::int64_t Storage::buffer_count() const {
  if (kind == Kind::null) return 0;
  if (kind == Kind::fields) return 1;
  return kind == Kind::variable ? 3 : 2;
}

Storage storage_of(const Field& field) {
  const Type* type = find_type(field.format);
  if (type == nullptr) return {Kind::other};
  if (type->format != "w:" && type->format != "d:") return type->storage;
  const auto parameters = integers(std::string_view(field.format).substr(type->format.size()));
  const auto storage =
      type->format == "w:" ? binary_storage(parameters) : decimal_storage(parameters);
  if (!storage) malformed(field, "'", field.format, "' is not the format of a ", type->name);
  return *storage;
}

void check_supported(const Field& column) {
  for (const Field* part = &column; part != nullptr; part = part->dictionary.get()) {
    const Kind kind = storage_of(*part).kind;
    if (kind == Kind::other || kind == Kind::fields) refuse_type(column, *part);
    if (!part->children.empty())
      malformed(column, "its type, ", part->type_name(), ", cannot have children");
    const bool is_integer =
        part->format.size() == 1 && kind == Kind::fixed && storage_of(*part).dtype.is_integer();
    if (part->dictionary != nullptr && !is_integer)
      malformed(column, "its dictionary's indices are ", plain_name(part->format));
  }
}

}  // namespace headrace::detail

std::string headrace::arrow::Field::type_name() const {
  using detail::concat;
  std::string text = detail::plain_name(format);
  if (dictionary != nullptr) text = concat("dictionary<", text, ", ", dictionary->type_name(), ">");
  std::vector<std::string> parts;
  parts.reserve(children.size());
  for (const FieldPtr& child : children) parts.push_back(child->type_name());
  if (!parts.empty()) text += concat("<", detail::join(parts), ">");
  for (const auto& [key, value] : metadata) {
    if (key == "ARROW:extension:name") return concat(value, "<", text, ">");
  }
  return text;
}
