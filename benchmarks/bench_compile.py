"""A first compile, building an equal module again, and a new process with a warm cache."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np
from harness import Run, Sample, interleave, timed

import headrace as hr

SOURCE = """
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

extern "C" __global__ void total(const float* x, float* sum, int n) {
    __shared__ float partial[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    partial[threadIdx.x] = i < n ? x[i] : 0;
    __syncthreads();
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
        if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
        __syncthreads();
    }
    if (threadIdx.x == 0) atomicAdd(sum, partial[0]);
}"""
N, CALLS, ROUNDS = 256, 200, 100

FIRST_RESULT = f"""
import time, numpy as np, LIBRARY as library
x, y = library.asarray(np.ones({N}, "float32")), library.asarray(np.ones({N}, "float32"))
kernel = library.RawModule(code={SOURCE!r}).get_function("saxpy")
kernel((1,), ({N},), (np.float32(2), x, y, np.int32({N})))
assert y.DOWNLOAD()[0] == 3
print(time.perf_counter(), "libnvrtc" in open("/proc/self/maps").read())
"""
# What that program takes before any library does anything.
OPEN_DRIVER = """
import time, numpy, ctypes
driver = ctypes.CDLL("libcuda.so.1")
assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0) == 0
print(time.perf_counter(), False)
"""


@contextmanager
def empty_caches() -> Iterator[None]:
    """Both libraries write their caches as usual, but not in the user's."""
    names = ("HEADRACE_CACHE_DIR", "CUPY_CACHE_DIR")
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update({name: os.path.join(folder, name) for name in names})
        try:
            yield
        finally:
            for name in names:
                del os.environ[name]
            os.environ.update(before)


def first_compile(library: Any) -> Sample:
    # The code itself differs, since the driver and NVRTC have caches too.
    numbers = itertools.count(uuid.uuid4().int % 10**8)
    return timed(
        lambda: library.RawModule(
            code=SOURCE.replace("i < n)", f"i < n && i != -{next(numbers)})")
        ).get_function("saxpy")
    )


def rebuild(library: Any, arguments: tuple[object, ...]) -> Sample:
    device = hr.current_device()

    def sample() -> float:
        start = time.perf_counter()
        for _ in range(CALLS):
            library.RawModule(code=SOURCE).get_function("saxpy")((1,), (N,), arguments)
        elapsed = time.perf_counter() - start
        device.synchronize()
        return elapsed / CALLS

    return sample


def new_process(run: Run, script: str, loaded_nvrtc: list[bool], **extra: str) -> Sample:
    environment = {**os.environ, "HEADRACE_DEVICE": run.device.name, **extra}
    command = [sys.executable, "-c", script]

    def sample() -> float:
        start = time.perf_counter()  # One clock for all processes.
        end, loaded = subprocess.check_output(command, env=environment, text=True).split()
        loaded_nvrtc.append(loaded == "True")
        return float(end) - start

    return sample


def against_cupy(run: Run, times: dict[str, float], at_most: float) -> None:
    if "CuPy" in times:
        run.judge("CuPy's time", times["Headrace"] / times["CuPy"], at_most=at_most)


def measure_first_compile(run: Run, cupy: ModuleType | None) -> None:
    contenders = {"Headrace": first_compile(hr)}
    if cupy:
        contenders["CuPy"] = first_compile(cupy)
    times = interleave(contenders, 15)
    run.report("First compile, to a loaded kernel with its signature", times)
    against_cupy(run, times, 1.2)


def measure_rebuild(run: Run, cupy: ModuleType | None) -> None:
    x, y = hr.full(N, 1, "float32"), hr.zeros(N, "float32")
    contenders = {"Headrace": rebuild(hr, (2.0, x, y, N))}
    if cupy:
        arrays = cupy.ones(N, "float32"), cupy.zeros(N, "float32")
        contenders["CuPy"] = rebuild(cupy, (np.float32(2), *arrays, np.int32(N)))
    times = interleave(contenders, ROUNDS)
    assert y[0].item() == 2 * CALLS * (ROUNDS + 1), "not every launch ran"
    run.report("An equal module, its kernel and a launch", times)
    against_cupy(run, times, 1)


def measure_warm_start(run: Run, cupy: ModuleType | None) -> None:
    loaded_nvrtc: list[bool] = []
    ours = FIRST_RESULT.replace("LIBRARY", "headrace").replace("DOWNLOAD", "to_numpy")
    contenders = {
        "Headrace": new_process(run, ours, loaded_nvrtc),
        "without its cache": new_process(run, ours, [], HEADRACE_CACHE_SIZE="0"),
    }
    if cupy:
        theirs = FIRST_RESULT.replace("LIBRARY", "cupy").replace("DOWNLOAD", "get")
        contenders["CuPy"] = new_process(run, theirs, [])
    if run.on_gpu:
        contenders["NumPy and a context alone"] = new_process(run, OPEN_DRIVER, [])
    times = interleave(contenders, 7)
    run.report("A new process to its first result, with a warm cache", times)
    if cupy:
        run.judge("as soon as CuPy", times["CuPy"] / times["Headrace"], at_least=2)
    if run.on_gpu:
        run.judge("warm starts loaded NVRTC", sum(loaded_nvrtc[1:]), at_most=0, unit="")


def measure(run: Run) -> None:
    cupy = run.peer("cupy")
    with empty_caches():
        measure_first_compile(run, cupy)
        measure_rebuild(run, cupy)
        measure_warm_start(run, cupy)
