"""Host time for one launch of a four-argument kernel, in batches with a wait between them."""

import contextlib
import ctypes
import time
from collections.abc import Callable

import numpy as np
from harness import Run, Sample, interleave

import headrace as hr

SOURCE = """
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""
N, CALLS, ROUNDS = 256, 200, 300


def launches(kernel: Callable[..., object], arguments: tuple[object, ...]) -> Sample:
    a, x, y, n = arguments
    device = hr.current_device()

    def sample() -> float:
        start = time.perf_counter()
        for _ in range(CALLS):
            kernel((1,), (256,), (a, x, y, n))
        elapsed = time.perf_counter() - start
        device.synchronize()
        return elapsed / CALLS

    return sample


def compare(run: Run, where: str, stream: hr.Stream) -> None:
    """Every library's current stream is `stream`."""
    saxpy = hr.RawKernel(SOURCE, "saxpy")
    x, y = hr.full(N, 1, "float32"), hr.zeros(N, "float32")
    contenders = {"Headrace": launches(saxpy, (2.0, x, y, N))}
    if run.on_gpu:
        pointer, integer = ctypes.c_uint64, ctypes.c_int
        launch = run.native("driver", "launch", pointer, pointer, pointer, integer, integer)
        floor = hr.Buffer(8 * N)
        contenders["driver"] = lambda: launch(stream.ptr, floor.ptr, floor.ptr + 4 * N, N, CALLS)
    if torch := run.peer("torch"):
        tensors = torch.ones(N, device="cuda"), torch.zeros(N, device="cuda")
        contenders["Headrace on tensors"] = launches(saxpy, (2.0, *tensors, N))
    if cupy := run.peer("cupy"):
        arrays = cupy.ones(N, "float32"), cupy.zeros(N, "float32")
        theirs = cupy.RawKernel(SOURCE, "saxpy")
        contenders["CuPy"] = launches(theirs, (np.float32(2), *arrays, np.int32(N)))

    times = interleave(contenders, ROUNDS)
    assert y[0].item() == 2 * CALLS * (ROUNDS + 1), "not every launch ran"
    run.report(f"Launch on {where}", times)
    for name, target in (("Headrace", 1.15), ("Headrace on tensors", 1.3), ("CuPy", None)):
        if name in times and "driver" in times:
            run.judge(
                f"the driver's time, for {name}", times[name] / times["driver"], at_most=target
            )


def measure(run: Run) -> None:
    compare(run, "the default stream", run.device.default_stream)

    stream = hr.Stream()
    with contextlib.ExitStack() as scopes:
        scopes.enter_context(stream)
        if torch := run.peer("torch"):
            scopes.enter_context(torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)))
        if cupy := run.peer("cupy"):
            scopes.enter_context(cupy.cuda.Stream.from_external(stream))
        compare(run, "another stream", stream)
