"""Whether ordering records, events and cached graphs stay bounded over ten million launches."""

import contextlib
import random
import resource

from bench_launch import SOURCE
from harness import Run

import headrace as hr

ROUNDS, LAUNCHES = 10, 1_000_000


def resident_mib() -> float:
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * resource.getpagesize() / 2**20


def measure(run: Run) -> None:
    """No slice comes twice, few batches have the same sequence, and nothing waits."""
    streams, chance = [hr.Stream(), hr.Stream()], random.Random(0)
    kernels = [hr.RawKernel(SOURCE, "saxpy", (f"-DCOPY={i}",)) for i in range(2)]
    x, y = hr.full(1, 1, "float32"), hr.zeros((ROUNDS * LAUNCHES, 1), "float32")
    resident, done = [], 0
    for last in range(LAUNCHES, y.size + 1, LAUNCHES):
        while done < last:
            stream, batched = streams[done // 1000 % 2], chance.random() < 0.9
            odd_one = done + chance.randrange(1000)
            with stream.batch() if batched else contextlib.nullcontext():
                for i in range(done, done + 1000):
                    on = stream if batched else streams[i % 2]
                    kernels[i == odd_one](1, 1, (2.0, x, y[i], 1), stream=on)
            done += 1000
        resident.append(resident_mib())
    assert (y.to_numpy() == 2).all(), "not every launch ran once"
    print("Resident MiB after each million launches:", *(f"{each:.0f}" for each in resident))
    run.judge(
        "more after ten million than after two", resident[-1] - resident[1], at_most=16, unit=" MiB"
    )
