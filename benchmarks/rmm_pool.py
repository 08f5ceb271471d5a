"""RMM's pool from C++, compiled against NVIDIA's wheel where that is installed."""

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

SOURCE = """
#include <rmm/cuda_stream.hpp>
#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>
#include <chrono>
#include <map>
#include <vector>

static std::size_t hole(std::size_t i) { return 256 + i % 97 * 512; }

struct Fragmented {
  explicit Fragmented(std::size_t holes) {
    std::vector<void*> blocks;
    for (std::size_t i = 0; i < 2 * holes; ++i) blocks.push_back(pool.allocate(on, hole(i), 256));
    for (std::size_t i = 0; i < 2 * holes; i += 2) pool.deallocate(on, blocks[i], hole(i), 256);
  }
  rmm::cuda_stream stream;
  cuda::stream_ref on{stream.value()};
  rmm::mr::pool_memory_resource pool{rmm::mr::cuda_memory_resource{}, std::size_t{1} << 30};
};

extern "C" double fragmented(int holes, int calls) {
  static auto& pools = *new std::map<int, Fragmented>;
  Fragmented& made = pools.try_emplace(holes, holes).first->second;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) {
    made.pool.deallocate(made.on, made.pool.allocate(made.on, 1 << 20, 256), 1 << 20, 256);
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}
"""


def build() -> Callable[[int, int], float] | None:
    """`fragmented(holes, calls)`, or None, having said why."""
    if find_spec("librmm") is None:
        return None
    import librmm
    import rapids_logger

    librmm.load_library()
    wheel, logger = Path(librmm.__path__[0]), Path(rapids_logger.__path__[0])
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    includes = wheel / "include", wheel / "include/rapids", logger / "include", toolkit / "include"
    with tempfile.TemporaryDirectory() as folder:
        command = [os.environ.get("CXX", "c++"), "-std=c++20", "-O3", "-DNDEBUG", "-w", "-fPIC"]
        command += [f"-I{path}" for path in includes]
        command += ["-shared", "-o", f"{folder}/pool.so", "-xc++", "-"]
        command += [f"-L{wheel}/lib64", "-lrmm", f"-L{toolkit}/lib64", "-lcudart_static"]
        result = subprocess.run(command, input=SOURCE, text=True, capture_output=True, check=False)
        if result.returncode != 0:
            print(f"RMM's pool did not compile:\n{result.stderr[:500]}")
            return None
        function = ctypes.CDLL(f"{folder}/pool.so").fragmented
    function.argtypes, function.restype = (ctypes.c_int, ctypes.c_int), ctypes.c_double
    return function
