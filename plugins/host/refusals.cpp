#include "host/refusals.hpp"

#include <algorithm>

#include "common/tokens.hpp"
#include "host/files.hpp"

namespace headrace::host {
namespace {

using Words = std::vector<std::string_view>;

struct GpuFeature {
  std::string_view name;
  std::string_view headers;      // The starts of their names, with blanks between.
  std::string_view identifiers;  // Likewise.
};

constexpr GpuFeature gpu_features[] = {
    {"tensor cores (wmma)", "mma.h cutlass/ cute/", "nvcuda wmma"},
    {"textures or surfaces", "texture_ surface_ cuda_texture cuda_surface",
     "cudaTextureObject_t cudaSurfaceObject_t texture tex1D tex2D tex3D texCubemap surf1D surf2D "
     "surf3D surfCubemap"},
    {"CUB", "cub/ cupy/cub", "cub"},
    {"Thrust, apart from thrust::complex", "thrust/", ""},
    {"cuRAND beyond the uniform and normal numbers of XORWOW and Philox", "curand", "curand"},
    {"8-bit, 6-bit or 4-bit floating types", "cuda_fp8.h cuda_fp6.h cuda_fp4.h", "__nv_fp"},
    {"asynchronous pipelines", "cuda/pipeline cuda_pipeline", "__pipeline_"},
    {"named or split barriers", "cuda/barrier cuda/std/barrier cuda_awbarrier", "__barrier_sync"},
    {"semaphores or latches", "cuda/semaphore cuda/latch cuda/std/semaphore cuda/std/latch", ""},
    {"NVIDIA libraries", "cublas cufft cusparse cusolver cudnn nccl optix", ""},
    {"inline PTX", "cuda/ptx", ""},
    {"thread block clusters", "", "__cluster this_cluster"},
    {"address spaces", "", "__cvta_ __isShared __isGlobal __isLocal __isConstant"},
    {"dynamic parallelism", "cuda_device_runtime_api.h", "cudaLaunchDevice cudaStreamTailLaunch"}};

std::string lacks(std::string_view feature, std::string_view evidence) {
  return "the host device has no " + std::string(feature) + ", which " + std::string(evidence) +
         " needs. Run this source on a CUDA GPU, or put that part under #ifndef __HEADRACE_HOST__.";
}

std::string holds_host_code(std::string_view evidence) {
  return "the source holds host code (" + std::string(evidence) +
         "), which works only on a CUDA GPU with backend=\"nvcc\". To run its kernels here, put "
         "the "
         "host code under #ifndef __CUDACC_RTC__ or move it to another file.";
}

bool starts_with_any(std::string_view word, std::string_view prefixes) {
  return std::ranges::any_of(split(prefixes, ' '),
                             [&](std::string_view prefix) { return word.starts_with(prefix); });
}

bool says(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// What the log's errors say, without the places that they start with.
Words error_messages(std::string_view log) {
  Words messages;
  for (const std::string_view line : split(log, '\n')) {
    for (const std::string_view label : {" error: ", " Error: "}) {
      if (says(line, label)) messages.push_back(line.substr(line.find(label) + label.size()));
    }
  }
  return messages;
}

// In the words of g++ and of clang++. Empty if the message is about something else.
std::string_view missing_header(std::string_view message) {
  if (message.ends_with("' file not found")) return message.substr(1, message.rfind('\'') - 1);
  return message.ends_with(": No such file or directory") ? message.substr(0, message.rfind(':'))
                                                          : "";
}

// The first name in quotes, if the message says that it is unknown.
std::string_view unknown_name(std::string_view message) {
  const bool is_unknown =
      std::ranges::any_of(Words{"not declared", "not been declared", "does not name", "undeclared",
                                "unknown type", "no template named", "not a namespace"},
                          [&](std::string_view phrase) { return says(message, phrase); });
  const size_t open = message.find('\'');
  if (!is_unknown || open == std::string_view::npos) return "";
  return message.substr(open + 1, message.find('\'', open + 1) - open - 1);
}

// A toolkit's own header may be within reach, and then fails in its own ways.
std::string_view header_read(const Preprocessed& source, std::string_view prefixes) {
  for (const std::string_view path : source.files) {
    for (const std::string_view folder : {"/include/", "/cccl/"}) {
      if (!says(path, folder)) continue;
      const std::string_view name = path.substr(path.rfind(folder) + folder.size());
      if (starts_with_any(name, prefixes)) return name;
    }
  }
  return "";
}

std::string evidence_for(const GpuFeature& feature, const Preprocessed& source,
                         const Words& errors) {
  std::string_view header = header_read(source, feature.headers);
  for (const std::string_view error : errors) {
    if (starts_with_any(missing_header(error), feature.headers)) header = missing_header(error);
    const std::string_view name = unknown_name(error);
    const bool is_prefix_only = (name.starts_with("cub") && name != "cub") ||
                                (name.starts_with("texture") && name != "texture");
    if (header.empty() && !is_prefix_only && starts_with_any(name, feature.identifiers)) {
      return std::string(name);
    }
  }
  return header.empty() ? "" : "<" + std::string(header) + ">";
}

bool blames_assembly(std::string_view error) {
  return std::ranges::any_of(
      Words{"asm", "constraint", "instruction", "register", "operand", "junk", "pseudo-op",
            "mnemonic", "token", "directive", "character"},
      [&](std::string_view word) { return says(error, word); });
}

// The start of the first statement's text, since an empty one is only a barrier to the compiler.
std::string first_assembly(const Words& tokens) {
  for (size_t i = 0; i + 3 < tokens.size(); ++i) {
    if (tokens[i] != "asm" && tokens[i] != "__asm__" && tokens[i] != "__asm") continue;
    const std::string_view text = tokens[tokens[i + 1] == "(" ? i + 2 : i + 3];
    if (text.size() <= 2) continue;
    const size_t length = std::min({text.find('\n'), text.size() - 1, size_t{40}});
    return "asm(" + std::string(text.substr(0, length)) + "...\")";
  }
  return "";
}

enum class Launcher { nobody, host, kernel };

// Who holds the first <<<...>>>.
Launcher find_launcher(const Words& tokens) {
  int depth = 0;
  int device_depth = -1;  // Around the body of the device function that is open, if one is.
  for (size_t i = 1; i + 2 < tokens.size(); ++i) {
    const std::string_view token = tokens[i - 1];
    if (device_depth < 0 && (token == "__global__" || token == "__device__")) device_depth = depth;
    depth += (token == "{") - (token == "}");
    if ((token == "}" || token == ";") && depth <= device_depth) device_depth = -1;
    if (token != "operator" && tokens[i] == "<" && tokens[i + 1] == "<" && tokens[i + 2] == "<") {
      return device_depth < 0 ? Launcher::host : Launcher::kernel;
    }
  }
  return Launcher::nobody;
}

bool is_runtime_name(std::string_view name) {
  return name.size() > 4 && name.starts_with("cuda") && name[4] >= 'A' && name[4] <= 'Z';
}

}  // namespace

std::string refuse_host_code(const Preprocessed& source) {
  const Words tokens = plugin::tokenize(source.user_text);
  int depth = 0;
  for (size_t i = 0; i + 2 < tokens.size(); ++i) {
    depth += (tokens[i] == "{") - (tokens[i] == "}");
    if (depth == 0 && tokens[i] == "int" && tokens[i + 1] == "main" && tokens[i + 2] == "(") {
      return holds_host_code("main");
    }
  }
  if (find_launcher(tokens) == Launcher::host) return holds_host_code("a <<<...>>> launch");
  const bool has_streams = std::ranges::any_of(
      source.standard_files, [](const std::string& path) { return path.ends_with("/iostream"); });
  return has_streams ? holds_host_code("<iostream>") : "";
}

std::vector<std::string> explain_failure(const Preprocessed& source, std::string_view log) {
  const Words errors = error_messages(log);
  const Words tokens = plugin::tokenize(source.user_text);
  std::vector<std::string> messages;
  for (const GpuFeature& feature : gpu_features) {
    const std::string evidence = evidence_for(feature, source, errors);
    if (!evidence.empty()) messages.push_back(lacks(feature.name, evidence));
  }
  if (std::ranges::find(tokens, "__cluster_dims__") != tokens.end() && messages.empty()) {
    messages.push_back(lacks("thread block clusters", "__cluster_dims__"));
  }
  if (find_launcher(tokens) == Launcher::kernel) {
    messages.push_back(lacks("dynamic parallelism", "a <<<...>>> launch in device code"));
  }
  const std::string assembly = first_assembly(tokens);
  if (!assembly.empty() && std::ranges::any_of(errors, blames_assembly)) {
    messages.push_back(
        lacks("inline PTX", assembly) +
        " If it has plain C++ for older GPUs, an option such as -arch=sm_60 picks that.");
  }
  for (const std::string_view error : errors) {
    if (messages.empty() && missing_header(error).starts_with("cuda/")) {
      messages.push_back(
          lacks("such part of libcu++", "<" + std::string(missing_header(error)) + ">"));
    }
    if (messages.empty() && is_runtime_name(unknown_name(error))) {
      messages.push_back(holds_host_code(unknown_name(error)) +
                         " In a kernel it needs dynamic parallelism, which only a GPU has.");
    }
  }
  return messages;
}

}  // namespace headrace::host
