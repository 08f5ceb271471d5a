#include "cuda/standard_headers.hpp"

#include <unistd.h>

#include <algorithm>

namespace headrace::plugin::cuda {
namespace {

struct StandIn {
  const char* c_name;
  const char* cpp_name;
  const char* text;
};

// clang-format off
constexpr StandIn stand_ins[] = {
    {"assert.h", "cassert",
#include "embedded/assert_h.inc"
    },
    {"float.h", "cfloat",
#include "embedded/float_h.inc"
    },
    {"limits.h", "climits",
#include "embedded/limits_h.inc"
    },
    {"math.h", "cmath",
#include "embedded/math_h.inc"
    },
    {"stddef.h", "cstddef",
#include "embedded/stddef_h.inc"
    },
    {"stdint.h", "cstdint",
#include "embedded/stdint_h.inc"
    },
    {"stdio.h", "cstdio",
#include "embedded/stdio_h.inc"
    },
    {"stdlib.h", "cstdlib",
#include "embedded/stdlib_h.inc"
    },
    {"string.h", "cstring",
#include "embedded/string_h.inc"
    },
};
constexpr const char* integers_text =
#include "embedded/integers_h.inc"
    ;
// clang-format on

// Of these a kernel uses only what NVRTC has built in, so they may be empty if CUDA's are missing.
constexpr const char* runtime_headers[] = {"cuda.h", "cuda_runtime.h", "cuda_runtime_api.h",
                                           "device_launch_parameters.h", "vector_types.h"};

}  // namespace

std::vector<Header> standard_headers(std::span<const std::string> user_folders) {
  std::vector<Header> headers{{integers_header, integers_text}};
  const auto offer = [&](const char* name, const char* text) {
    const auto holds_it = [&](const std::string& folder) {
      return access((folder + "/" + name).c_str(), R_OK) == 0;
    };
    if (std::none_of(user_folders.begin(), user_folders.end(), holds_it)) {
      headers.push_back({name, text});
    }
  };
  for (const StandIn& stand_in : stand_ins) {
    offer(stand_in.c_name, stand_in.text);
    offer(stand_in.cpp_name, stand_in.text);
  }
  if (nvrtc().include_folders.empty()) {
    for (const char* name : runtime_headers) offer(name, "\n");
  }
  return headers;
}

}  // namespace headrace::plugin::cuda
