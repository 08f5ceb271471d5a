#include "host/prelude_parts.hpp"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "common/tokens.hpp"

namespace headrace::host {
namespace {

using Tokens = std::vector<std::string_view>;

// NVRTC has these only with a header, so many sources declare them, and not always as C does.
constexpr std::pair<std::string_view, std::string_view> integer_types[] = {
    {"int8_t", "signed char"},    {"uint8_t", "unsigned char"},
    {"int16_t", "short"},         {"uint16_t", "unsigned short"},
    {"int32_t", "int"},           {"uint32_t", "unsigned"},
    {"int64_t", "long"},          {"uint64_t", "unsigned long"},
    {"intptr_t", "long"},         {"uintptr_t", "unsigned long"},
    {"ushort", "unsigned short"}, {"uint", "unsigned"}};

// What the headers in include/ declare to ask for a part.
constexpr std::pair<std::string_view, std::string_view> requested_parts[] = {
    {"__headrace_half", "half.h"},
    {"__headrace_bfloat16", "bfloat16.h"},
    {"__headrace_random", "random.h"},
    {"__headrace_scoped_atomics", "scoped_atomics.h"}};

constexpr std::string_view runtime_types[] = {"cudaError_t",    "cudaStream_t", "cudaEvent_t",
                                              "cudaPitchedPtr", "cudaExtent",   "cudaPos"};

// The C library's headers, each with the header that brings it in.
constexpr std::pair<std::string_view, std::string_view> c_headers[] = {{"/math.h", "cmath"},
                                                                       {"/stdlib.h", "cstdlib"},
                                                                       {"/stdio.h", "cstdio"},
                                                                       {"/string.h", "cstring"},
                                                                       {"/time.h", "ctime"}};

// Those headers declare these too, but no kernel can use them, so sources give them other meanings.
constexpr std::string_view host_only_names[] = {
    "gamma", "finite", "drem",    "significand", "index",    "rindex",
    "ffs",   "random", "drand48", "select",      "timezone", "daylight",
    "ulong", "u_char", "u_int",   "key_t",       "id_t",     "mode_t"};

// Empty if the word needs no part that is not always there.
std::string_view part_for(std::string_view word) {
  if (!word.starts_with("__")) return is_special_function(word) ? "special.h" : "";
  for (const auto& [declaration, part] : requested_parts) {
    if (word == declaration) return part;
  }
  if (word.starts_with("__nv_atomic_")) return "builtin_atomics.h";
  for (const char* ending : {"_rn", "_rz", "_ru", "_rd"}) {
    if (word.ends_with(ending)) return "rounding.h";
  }
  const bool is_simd = word.starts_with("__v") &&
                       (word.ends_with('2') || word.ends_with('4') || word.ends_with("_relu"));
  return is_simd || word.starts_with("__dp") ? "simd.h" : "";
}

// NVRTC has these without a header. A source that brings its own must not get a second.
std::string built_in_library(const Tokens& tokens) {
  std::set<std::string_view> headers;
  for (size_t i = 0; i + 2 < tokens.size(); ++i) {
    const std::string_view word = tokens[i];
    const std::string_view next = tokens[i + 1];
    if ((word == "namespace" && next == "std") || (word == "operator" && next == "new")) return "";
    if (word == "new" && next == "(") headers.insert("new");
    if (word != "std" || next != "::") continue;
    if (tokens[i + 2] == "move" || tokens[i + 2] == "forward") headers.insert("utility");
    if (tokens[i + 2] == "initializer_list") headers.insert("initializer_list");
  }
  std::string lines;
  for (const std::string_view header : headers) lines.append("#include <").append(header) += ">\n";
  return lines;
}

// The names that end a declaration or are given a value in one, among some others.
std::set<std::string_view> declared_names(const Tokens& tokens) {
  std::set<std::string_view> names;
  for (size_t i = 1; i + 1 < tokens.size(); ++i) {
    const std::string_view before = tokens[i - 1];
    if ((tokens[i + 1] == ";" || tokens[i + 1] == "=") && plugin::is_identifier(before) &&
        before != "return" && before != "const" && before != "volatile") {
      names.insert(tokens[i]);
    }
  }
  return names;
}

// Whether the source declares it outside all braces but those of `extern "C"`.
bool declares_globally(const Tokens& tokens, std::string_view name) {
  int depth = 0;
  for (size_t i = 1; i + 1 < tokens.size(); ++i) {
    const std::string_view token = tokens[i];
    const std::string_view before = tokens[i - 1];
    if (token == "(" || (token == "{" && before != "\"C\"")) ++depth;
    if (depth > 0 && (token == ")" || token == "}")) --depth;
    if (depth == 0 && token == name && tokens[i + 1].find_first_of("([=,;") == 0 &&
        (plugin::is_identifier(before) || before == "*" || before == ",")) {
      return true;
    }
  }
  return false;
}

// The C headers that the source includes, to be read before its macros and with its own names kept
// out of them.
std::string c_headers_ahead(const Preprocessed& source, const Tokens& own) {
  std::string includes;
  for (const auto& [file, header] : c_headers) {
    const auto is_it = [name = file](const std::string& path) { return path.ends_with(name); };
    if (std::ranges::any_of(source.standard_files, is_it))
      includes.append("#include <").append(header) += ">\n";
  }
  if (includes.empty()) return "";
  std::set<std::string_view> hidden;
  for (const std::string_view name : host_only_names) {
    if (declares_globally(own, name)) hidden.insert(name);
  }
  for (const auto& [name, type] : integer_types) {
    if (declares_globally(own, name)) hidden.insert(name);
  }
  std::string text;
  for (const std::string_view name : hidden) {
    text.append("#define ").append(name).append(" __headrace_c_").append(name) += '\n';
    includes.append("#undef ").append(name) += '\n';
  }
  return text + includes;
}

// As in `__shared__ alignas(16) float tile[256]`, which only NVIDIA's compilers accept.
bool has_alignas_after_a_specifier(const Tokens& tokens) {
  static constexpr std::string_view specifiers[] = {
      "thread_local", "static", "extern", "const", "volatile", "__device__", "__constant__"};
  return std::ranges::adjacent_find(tokens, [](std::string_view first, std::string_view second) {
           return second == "alignas" && std::ranges::count(specifiers, first) != 0;
         }) != tokens.end();
}

}  // namespace

bool is_special_function(std::string_view word) {
  static constexpr std::string_view names[] = {
      "rcbrt",  "sinpi",      "cospi",  "sincospi",      "erfinv",        "erfcinv",
      "erfcx",  "normcdf",    "norm3d", "rnorm3d",       "norm4d",        "rnorm4d",
      "rhypot", "normcdfinv", "norm",   "cyl_bessel_i0", "cyl_bessel_i1", "rnorm"};
  return std::ranges::any_of(names, [&](std::string_view name) {
    return word.starts_with(name) && (word == name || word.substr(name.size()) == "f");
  });
}

std::string prelude_parts_for(const Preprocessed& source) {
  const Tokens tokens = plugin::tokenize(source.text);
  const Tokens own = plugin::tokenize(source.user_text);
  std::set<std::string_view> parts;
  for (const std::string_view token : tokens) parts.insert(part_for(token));
  parts.erase("");
  const std::set<std::string_view> declared = declared_names(own);
  if (std::ranges::find_first_of(own, runtime_types) != own.end() &&
      std::ranges::find_first_of(declared, runtime_types) == declared.end()) {
    parts.insert("runtime_types.h");
  }
  std::string text = built_in_library(tokens);
  for (const std::string_view part : parts) text.append("#include \"").append(part) += "\"\n";
  if (has_alignas_after_a_specifier(own)) text += "#include \"alignas.h\"\n";

  const auto declares = [&](std::string_view name) {
    return declared.contains(name) || declares_globally(own, name);
  };
  for (const auto& [name, type] : integer_types) {
    if (!declares(name)) text.append("typedef ").append(type).append(" ").append(name) += ";\n";
  }
  for (const std::string_view macro : {"INFINITY", "NAN"}) {
    if (declared.contains(macro) || std::ranges::count(tokens, macro) == 0) {
      text.append("#undef ").append(macro) += '\n';
    }
  }
  return text + c_headers_ahead(source, own);
}

}  // namespace headrace::host
