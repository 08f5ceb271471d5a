"""Batches, graphs, leasing streams, and what automatic ordering costs."""

import ctypes
import time
from collections.abc import Callable

import numpy as np
from bench_launch import SOURCE, N
from harness import Run, Sample, interleave, timed

import headrace as hr

POINTER, INTEGER = ctypes.c_uint64, ctypes.c_int


def batches(run: Run) -> None:
    calls, stream, saxpy = 1000, hr.Stream(), hr.RawKernel(SOURCE, "saxpy")
    ones, y = [hr.full(N, 1, "float32") for _ in range(7)], hr.zeros(N, "float32")
    scales = [float(i % 5) for i in range(calls)]

    # Neighbouring launches, and those 64 apart, differ in a scalar and in a pointer.
    def batched() -> None:
        with stream.batch():
            for i, a in enumerate(scales):
                saxpy((1,), (256,), (a, ones[i % 7], y, N))

    def host_time() -> float:
        seconds = timed(batched, calls)()
        stream.synchronize()
        return seconds

    contenders = {
        "Headrace": host_time,
        "Headrace to the last result": timed(lambda: (batched(), stream.synchronize()), calls),
    }
    if run.on_gpu:
        launch = run.native("driver", "launch", POINTER, POINTER, POINTER, INTEGER, INTEGER)
        floor = hr.Buffer(8 * N)
        contenders["driver"] = lambda: launch(stream.ptr, floor.ptr, floor.ptr + 4 * N, N, 200)
    if cupy := run.peer("cupy"):
        theirs, their_stream = cupy.RawKernel(SOURCE, "saxpy"), cupy.cuda.Stream(non_blocking=True)
        xs, out = [cupy.ones(N, "float32") for _ in range(7)], cupy.zeros(N, "float32")
        typed, n = [np.float32(a) for a in scales], np.int32(N)

        def plain() -> None:
            with their_stream:
                for i, a in enumerate(typed):
                    theirs((1,), (256,), (a, xs[i % 7], out, n))
            their_stream.synchronize()

        contenders["CuPy to the last result"] = timed(plain, calls)

    rounds = 41
    times = interleave(contenders, rounds)
    assert y[0].item() == 2 * (rounds + 1) * sum(scales), "not every launch ran"
    run.report("A launch inside batch(), with changing arguments", times)
    if "driver" in times:
        run.judge("the driver's launch", times["Headrace"] / times["driver"], at_most=0.6)
    if theirs_time := times.get("CuPy to the last result"):
        run.judge("CuPy's speed", theirs_time / times["Headrace to the last result"], at_least=3)


def graphs(run: Run) -> None:
    nodes, calls, stream, saxpy = 64, 10, hr.Stream(), hr.RawKernel(SOURCE, "saxpy")
    x, y = hr.full(N, 1, "float32"), hr.zeros(N, "float32")
    with stream.capture() as graph:
        for _ in range(nodes):
            saxpy(1, N, (2.0, x, y, N))

    def ours() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            graph.launch(stream)
        elapsed = time.perf_counter() - start
        stream.synchronize()
        return elapsed / calls

    contenders = {"Headrace": ours}
    if run.on_gpu:
        launch = run.native("driver", "graph_launch", *[POINTER] * 3, *[INTEGER] * 3)
        floor = hr.Buffer(8 * N)
        arguments = (stream.ptr, floor.ptr, floor.ptr + 4 * N, N, nodes, calls)
        contenders["driver"] = lambda: launch(*arguments)
    times = interleave(contenders, 201)
    run.report(f"Launch a graph of {nodes} kernels", times)
    if run.on_gpu:
        run.judge("cuGraphLaunch's time", times["Headrace"] / times["driver"], at_most=1.2)


def leases(run: Run) -> None:
    def repeated(make: Callable[[], object]) -> Sample:
        def work() -> None:
            for _ in range(200):
                make()

        return timed(work, 200)

    contenders = {"Headrace": repeated(hr.Stream)}
    if torch := run.peer("torch"):
        contenders["PyTorch"] = repeated(torch.cuda.Stream)
    if cupy := run.peer("cupy"):
        contenders["CuPy"] = repeated(cupy.cuda.Stream)
    if core := run.peer("cuda.core"):
        device = core.Device(run.device.ordinal)
        device.set_current()
        contenders["cuda.core"] = repeated(device.create_stream)
    times = interleave(contenders, 31)
    run.report("Get a stream and drop it", times)
    run.judge_against_peers(times, at_least=3)


def pipeline(run: Run) -> None:
    """One stream uploads, two take turns to compute, and one downloads."""
    slices, count = 32, 2 << 20
    streams, saxpy = [hr.Stream() for _ in range(4)], hr.RawKernel(SOURCE, "saxpy")
    source = hr.full((slices, count), 1, "float32", memory="pinned")
    result = hr.zeros((slices, count), "float32", memory="pinned")
    x, y = hr.zeros((slices, count), "float32"), hr.zeros((slices, count), "float32")
    rows = [(source[i], x[i], y[i], result[i]) for i in range(slices)]

    def ours() -> None:
        for i, (here, there, summed, back) in enumerate(rows):
            there.copy_from(here, stream=streams[0])
            saxpy(count // 256, 256, (2.0, there, summed, count), stream=streams[1 + i % 2])
            back.copy_from(summed, stream=streams[3])
        streams[3].synchronize()

    run.device.synchronize()
    contenders = {"Headrace": timed(ours)}
    if run.on_gpu:
        by_hand = run.native("driver", "pipeline", *[POINTER] * 4, INTEGER, INTEGER)
        arguments = (source.ptr, x.ptr, y.ptr, result.ptr, slices, count)
        contenders["hand-placed events, from C++"] = lambda: by_hand(*arguments)
    rounds = 21
    times = interleave(contenders, rounds)
    assert (result.to_numpy() == 2 * (rounds + 1) * len(contenders)).all(), "the pipeline raced"
    run.report("Upload, compute and download 256 MiB over four streams", times)
    if run.on_gpu:
        ratio = times["Headrace"] / times["hand-placed events, from C++"]
        run.judge("the time with hand-placed events", ratio, at_most=1.05)


def many_slices(run: Run) -> None:
    streams, saxpy = [hr.Stream(), hr.Stream()], hr.RawKernel(SOURCE, "saxpy")
    x = hr.full(1, 1, "float32")

    def over(count: int) -> Sample:
        y = hr.zeros((count, 1), "float32")
        rows = [y[i] for i in np.random.default_rng(0).permutation(count)]

        def work() -> None:
            for i, row in enumerate(rows):
                saxpy(1, 1, (2.0, x, row, 1), stream=streams[i % 2])
            run.device.synchronize()

        return timed(work, count)

    times = interleave({"10,000": over(10_000), "100,000": over(100_000)}, 3)
    run.report("A launch, over distinct slices on two streams", times)
    run.judge("the time over 10,000", times["100,000"] / times["10,000"], at_most=2)


def measure(run: Run) -> None:
    for benchmark in (batches, graphs, leases, pipeline, many_slices):
        benchmark(run)
