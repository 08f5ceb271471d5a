"""The time to allocate and free, and how much the pool holds beyond what is live."""

import ctypes
import itertools
import json
import os
import subprocess
import sys
import timeit
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import rmm_pool
from harness import Run, Sample, duration, interleave, size

import headrace as hr

MIB = 1 << 20
Trace = Iterable[tuple[bool, int, int]]
"""For each event: whether it allocates, the block's name, and its size."""


def from_cpp(run: Run) -> None:
    name, text, integer = run.device.name.encode(), ctypes.c_char_p, ctypes.c_int
    fragmented = run.native("memory", "fragmented", text, *[integer] * 4)

    def pairs(holes: int, nbytes: int, step: int) -> Sample:
        return lambda: fragmented(name, holes, nbytes, step, 20_000)

    contenders = {
        "Headrace": pairs(10, MIB, 0),
        "with sizes that change": pairs(10, MIB, 256),
        "those among 10,000 fragments": pairs(10_000, MIB, 256),
    }
    if run.on_gpu:
        driver, stream = run.native("memory", "driver_pool", ctypes.c_uint64, integer), hr.Stream()
        contenders["cuMemAllocAsync"] = lambda: driver(stream.ptr, 500)
        if rmm := rmm_pool.build():
            contenders["RMM"] = lambda: rmm(10, 2000)
            contenders["RMM among 10,000 fragments"] = lambda: rmm(10_000, 50)
    times = interleave(contenders, 101)
    run.report("Allocate and free 1 MiB from C++", times)
    ours = times["Headrace"]
    for peer, target in (("cuMemAllocAsync", 20), ("RMM", None)):
        if peer in times:
            run.judge(f"the speed of {peer}", times[peer] / ours, at_least=target)
    crowded = times["those among 10,000 fragments"] / times["with sizes that change"]
    run.judge("the time with 10 fragments", crowded, at_most=1.5)

    # The fragments are small, so only a small block is sought among them.
    times = interleave({f"among {n:,}": pairs(n, 64 << 10, 256) for n in (10, 10_000)}, 101)
    run.report("Changing sizes of 64 KiB", times)
    run.judge("the time with 10 fragments", times["among 10,000"] / times["among 10"], at_most=1.5)

    threaded = run.native("memory", "threaded", text, integer, integer)
    times = interleave(
        {f"{n} at once": lambda n=n: threaded(name, n, 1_000_000) for n in (1, 8)}, 11
    )
    run.report("1 MiB on threads with a stream each", times)
    enough_cpus = len(os.sched_getaffinity(0)) >= 8
    gain = times["1 at once"] / times["8 at once"]
    run.judge("one thread's throughput", gain, at_least=5 if enough_cpus else None)


def statement(code: str, **names: object) -> Sample:
    timer = timeit.Timer(code, globals=names)
    return lambda: timer.timeit(2000) / 2000


def from_python(run: Run) -> None:
    raw = {"Headrace": statement("f(1048576)", f=hr.Buffer)}
    typed = {"Headrace": statement("f((512, 512), 'float32')", f=hr.empty)}
    if cupy := run.peer("cupy"):
        raw["CuPy"] = statement("f(1048576)", f=cupy.cuda.alloc)
        typed["CuPy"] = statement("f((512, 512), t)", f=cupy.empty, t=cupy.dtype("float32"))
    if torch := run.peer("torch"):
        gpu = torch.device("cuda", 0)
        raw["PyTorch"] = statement("f(1048576, device=d)", f=torch.UntypedStorage, d=gpu)
        typed["PyTorch"] = statement("f((512, 512), device=d)", f=torch.empty, d=gpu)
    if rmm := run.peer("rmm"):
        pool = rmm.mr.PoolMemoryResource(rmm.mr.CudaMemoryResource(), 64 * MIB)
        rmm.mr.set_current_device_resource(pool)
        raw["RMM"] = statement("f(size=1048576)", f=rmm.DeviceBuffer)
    for work, contenders in (("Buffer", raw), ("empty", typed)):
        times = interleave(contenders, 101)
        run.report(f"{work} of 1 MiB from Python, with its free", times)
        times.pop("RMM", None)
        run.judge_against_peers(times, at_least=5)


def overhead(trace: Trace) -> float:
    """Peak reserved over peak live."""
    pool, live = hr.mr.PoolMemoryResource(), {}
    for allocates, name, nbytes in trace:
        if allocates:
            live[name] = pool.allocate(nbytes)
        else:
            pool.deallocate(live.pop(name), nbytes)
    return pool.peak_pool_size() / pool.memory_stats().peak_bytes


def growing(factor: float, overlap: bool) -> Trace:
    """A block that is replaced by ever larger ones, with a small one left behind each time."""
    sizes = (int(MIB * factor**step) for step in itertools.count())
    yield True, MIB, MIB
    for old, new in itertools.pairwise(itertools.takewhile(lambda n: n <= 512 * MIB, sizes)):
        events = [(False, old, old), (True, new, new)]
        yield from reversed(events) if overlap else events
        yield True, -new, 1000


def train(workload: str, allocator: str, **environment: str) -> dict[str, Any]:
    command = [sys.executable, Path(__file__).with_name("training.py"), workload, allocator]
    return json.loads(subprocess.check_output(command, env={**os.environ, **environment}))


def held_memory(run: Run) -> None:
    print("Peak reserved over peak live:")
    for overlap, how in ((False, "freed first"), (True, "freed after")):
        worst = max(overhead(growing(factor, overlap)) for factor in (1.01, 1.05, 1.2, 1.5, 2))
        run.judge(f"at worst on growing sizes, the old block {how}", worst, at_most=1.15)
    for workload in ("transformer", "convolutions") if run.peer("torch") else ():
        expandable = {"PYTORCH_ALLOC_CONF": "expandable_segments:True"}
        results = {
            "PyTorch": train(workload, "record"),
            "PyTorch with expandable segments": train(workload, "pytorch", **expandable),
            "Headrace's hook": train(workload, "headrace"),
        }
        print(f"Training {workload}:")
        for name, result in results.items():
            print(
                f"    {name}: {size(result['reserved'])} for {size(result['live'])} live, "
                f"{duration(result['step'])} a step, last loss {result['loss']:.5g}"
            )
        ratios = {name: result["reserved"] / result["live"] for name, result in results.items()}
        target = round(min(1.15, ratios["PyTorch"]), 3)
        replayed = overhead(results["PyTorch"]["trace"])
        run.judge("on PyTorch's recorded trace", replayed, at_most=target)
        run.judge("under the hook", ratios["Headrace's hook"], at_most=target)


def measure(run: Run) -> None:
    from_cpp(run)
    from_python(run)
    held_memory(run)
