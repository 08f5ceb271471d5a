#include "cuda/compile_options.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <string_view>

#include "common/failure.hpp"
#include "cuda/nvrtc.hpp"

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

void check_architecture(const std::string& architecture) {
  const std::vector<int>& known = nvrtc().architectures;
  const long number =
      architecture.starts_with("sm_") ? std::strtol(architecture.c_str() + 3, nullptr, 10) : 0;
  if (known.empty() || std::find(known.begin(), known.end(), number) != known.end()) return;
  std::string message = "cannot compile for \"" + architecture + "\": " + nvrtc().identity + " has";
  for (const int each : known) message += " sm_" + std::to_string(each);
  if (number >= 50 && number < known.front()) {
    message +=
        ". For older GPUs, run `pip install \"headrace[cuda12]\"` and set HEADRACE_NVRTC to "
        "its libnvrtc.so.12";
  } else if (number > known.back()) {
    message += ". Install a newer NVRTC";
  }
  throw Failure(HR_UNSUPPORTED, message + ".");
}

}  // namespace

CompileOptions compile_options(const hr_compile_request& request) {
  // A function without __device__ compiles, as it does on the host and in CuPy.
  CompileOptions options{.arguments = {"--device-as-default-execution-space"}};
  const std::string_view file_name = request.file_name ? request.file_name : "";
  if (const size_t slash = file_name.rfind('/'); slash != std::string_view::npos) {
    options.user_folders.emplace_back(file_name.substr(0, slash));
  }

  const std::string_view device = request.architecture ? request.architecture : "";
  std::string architecture(device);
  for (std::span words(request.options, request.option_count); !words.empty();) {
    const Option option = take_option(words);
    const auto& [name, value] = option;
    if (name == "--gpu-architecture") {
      if (value != "native") architecture = value;
    } else if (is_users_macro(option)) {
      options.macros += directive_for(option);
    } else if (!name.empty()) {
      options.arguments.push_back(name);
      if (!value.empty()) options.arguments.back() += "=" + value;
      if (name == "--include-path") options.user_folders.push_back(value);
    }
  }

  if (constexpr std::string_view prefix = "compute_"; architecture.starts_with(prefix)) {
    architecture.replace(0, prefix.size(), "sm_");
    options.wants_ptx = architecture != device;
  }
  check_architecture(architecture);
  options.arguments.push_back("--gpu-architecture=" + architecture);
  for (const std::string& folder : nvrtc().include_folders) {
    options.arguments.push_back("--include-path=" + folder);
  }
  return options;
}

}  // namespace headrace::plugin::cuda
