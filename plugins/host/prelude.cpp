#include "host/prelude.hpp"

#include <algorithm>

#include "common/probe.hpp"
#include "common/shared_headers.hpp"
#include "common/tokens.hpp"
#include "host/prelude_parts.hpp"

namespace headrace::host {
namespace {

using plugin::EmbeddedFile;

constexpr EmbeddedFile prelude_files[] = {
#include "embedded/prelude.inc"
};

// Their device side is in the prelude already.
constexpr std::string_view covered_headers[] = {"cuda_runtime.h",
                                                "cuda_runtime_api.h",
                                                "device_launch_parameters.h",
                                                "vector_types.h",
                                                "vector_functions.h",
                                                "device_functions.h",
                                                "math_functions.h",
                                                "device_atomic_functions.h",
                                                "builtin_types.h",
                                                "device_types.h",
                                                "driver_types.h",
                                                "host_defines.h",
                                                "sm_20_intrinsics.h",
                                                "sm_30_intrinsics.h",
                                                "sm_32_intrinsics.h",
                                                "sm_61_intrinsics.h",
                                                "sm_20_atomic_functions.h",
                                                "sm_60_atomic_functions.h",
                                                "crt/common_functions.h",
                                                "crt/device_functions.h",
                                                "crt/host_defines.h",
                                                "crt/math_functions.h",
                                                "cuda_profiler_api.h",
                                                "curand.h"};

// <cuda/std/name> is the compiler's own <name>.
constexpr std::string_view libcudacxx_headers[] = {
    "algorithm", "array",   "bit",      "cassert", "cfloat",  "climits",     "cmath",
    "complex",   "cstddef", "cstdint",  "cstdlib", "cstring", "functional",  "iterator",
    "limits",    "numeric", "optional", "ratio",   "tuple",   "type_traits", "initializer_list",
    "utility"};

}  // namespace

void write_prelude(const TemporaryFolder& folder, bool translates_cucomplex) {
  const auto offer = [&](std::string_view name, std::string_view text) {
    folder.write("prelude/include/" + std::string(name), text);
  };
  for (const auto& [name, text] : prelude_files) folder.write("prelude/" + std::string(name), text);
  folder.write("prelude/probe.h", plugin::probe_header());
  for (const auto& [name, text] : plugin::shared_headers()) offer(name, text);
  for (const std::string_view name : covered_headers) offer(name, "");
  for (const std::string_view name : libcudacxx_headers) {
    offer("cuda/std/" + std::string(name),
          "#include <" + std::string(name) + ">\n#include \"../../../libcudacxx.h\"\n");
  }
  if (translates_cucomplex) {
    offer(plugin::translated_cucomplex.name, plugin::translated_cucomplex.text);
  }
}

size_t prelude_fingerprint() {
  const std::hash<std::string_view> hash;
  size_t fingerprint = hash(plugin::probe_header());
  for (const auto files :
       {std::span<const EmbeddedFile>(prelude_files), plugin::shared_headers()}) {
    for (const EmbeddedFile& file : files) fingerprint = fingerprint * 31 + hash(file.text);
  }
  return fingerprint;
}

bool prelude_may_overload(std::string_view name) {
  const EmbeddedFile& maths = *std::ranges::find(prelude_files, "maths.h", &EmbeddedFile::name);
  return is_special_function(name) ||
         std::ranges::any_of(plugin::tokenize(maths.text), [&](std::string_view token) {
           return name.starts_with(token) && (name == token || name.substr(token.size()) == "f");
         });
}

}  // namespace headrace::host
