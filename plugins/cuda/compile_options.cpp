#include "cuda/compile_options.hpp"

#include <algorithm>
#include <span>
#include <string_view>

#include "common/failure.hpp"
#include "common/paths.hpp"
#include "common/tokens.hpp"

namespace headrace::plugin::cuda {
namespace {

struct Spellings {
  std::string_view brief;
  std::string_view full;
};

// The options whose value people may set apart with a space, which NVRTC does not take.
constexpr Spellings valued_options[] = {{"-I", "--include-path"},
                                        {"-D", "--define-macro"},
                                        {"-U", "--undefine-macro"},
                                        {"-include", "--pre-include"},
                                        {"-arch", "--gpu-architecture"},
                                        {"-std", "--std"},
                                        {"-rdc", "--relocatable-device-code"},
                                        {"-ccbin", "--compiler-bindir"},
                                        {"-Xcompiler", "--compiler-options"},
                                        {"-maxrregcount", "--maxrregcount"},
                                        {"-Xptxas", "--ptxas-options"},
                                        {"-diag-suppress", "--diag-suppress"},
                                        {"-ftz", "--ftz"},
                                        {"-fmad", "--fmad"},
                                        {"-prec-div", "--prec-div"},
                                        {"-prec-sqrt", "--prec-sqrt"}};

struct Option {
  std::string name;  // In full if it has a value here, and otherwise the whole option as given.
  std::string value;
};

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\n") + 1);
}

// Takes one option off the front of `words`, with its value if that is the next word.
Option take_option(std::span<const char* const>& words) {
  const std::string_view word = trimmed(words.front());
  words = words.subspan(1);
  const std::string_view name = word.substr(0, word.find_first_of("= \t"));
  for (const auto& [brief, full] : valued_options) {
    std::string_view value;
    if (name == brief || name == full) {
      value = word.substr(std::min(name.size() + 1, word.size()));
    } else if (brief.size() == 2 && word.starts_with(brief)) {
      value = word.substr(2);
    } else {
      continue;
    }
    if (word == name && value.empty() && !words.empty()) {
      value = words.front();
      words = words.subspan(1);
    }
    if (trimmed(value).empty()) {
      throw Failure(HR_INVALID_ARGUMENT,
                    "cannot compile with the option " + std::string(word) + ": it needs a value");
    }
    return {std::string(full), std::string(trimmed(value))};
  }
  return {std::string(word), ""};
}

// NVRTC applies -D before its built-in header, which a name as common as T then breaks. So only the
// macros that the header may consult are left to it.
bool is_users_macro(const Option& option) {
  if (option.name != "--define-macro" && option.name != "--undefine-macro") return false;
  for (const char* prefix : {"_", "CUDA", "NV", "NDEBUG"}) {
    if (option.value.starts_with(prefix)) return false;
  }
  return true;
}

std::string directive_for(const Option& macro) {
  if (macro.name == "--undefine-macro") return "#undef " + macro.value + "\n";
  std::string text = macro.value;
  const size_t equals = text.find('=');
  if (equals == std::string::npos) return "#define " + text + " 1\n";
  text[equals] = ' ';
  return "#define " + text + "\n";
}

// As for a compiler, the working directory comes first.
std::string directive_to_include(const std::string& name) {
  return "#include \"" + (is_file(name) ? absolute_path(name) : name) + "\"\n";
}

}  // namespace

CompileOptions compile_options(const hr_compile_request& request) {
  const std::string device = request.architecture ? request.architecture : "";
  CompileOptions options{
      .file_name = request.file_name && *request.file_name ? request.file_name : "kernel.cu",
      .search = {.source = without_byte_order_mark(request.source)},
      .architecture = device,
      .translates_cucomplex = (request.flags & HR_COMPILE_TRANSLATE_CUCOMPLEX) != 0};
  IncludeSearch& search = options.search;
  if (options.file_name.find('/') != std::string::npos)
    search.source_folder = parent_folder(options.file_name);

  for (std::span words(request.options, request.option_count); !words.empty();) {
    const Option option = take_option(words);
    const auto& [name, value] = option;
    if (name == "--define-macro") options.all_macros += directive_for(option);
    if (name.ends_with("-no-source-include")) search.surely_looks_beside = false;
    if (name == "--gpu-architecture") {
      if (value != "native") options.architecture = value;
    } else if (name == "--include-path") {
      search.user_folders.push_back(value);
    } else if (name == "--pre-include") {
      search.first_headers.push_back(value);
    } else if (name == "--std" && value == "c++03") {
      options.arguments.emplace_back("--std=c++11");  // The least that the probes' header needs.
    } else if (is_users_macro(option)) {
      options.preamble += directive_for(option);
    } else if (!name.empty()) {
      options.arguments.push_back(name);
      if (!value.empty()) options.arguments.back() += "=" + value;
    }
  }
  for (const std::string& name : search.first_headers)
    options.preamble += directive_to_include(name);

  if (constexpr std::string_view prefix = "compute_"; options.architecture.starts_with(prefix)) {
    options.architecture.replace(0, prefix.size(), "sm_");
    options.wants_ptx = options.architecture != device;
  }
  return options;
}

bool asks_for_relocatable_code(std::string_view option) {
  return option == "-dc" || option == "--device-c" || option == "-rdc=true" ||
         option == "--relocatable-device-code=true";
}

std::string line_directive(std::string_view file_name) {
  std::string name(file_name);
  replace_all(name, "\\", "\\\\");
  replace_all(name, "\"", "\\\"");
  replace_all(name, "\n", "\\n");
  return "#line 1 \"" + name + "\"\n";
}

}  // namespace headrace::plugin::cuda
