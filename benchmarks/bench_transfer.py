"""Copies between ordinary NumPy memory and the device."""

import ctypes
import subprocess
import sys
from collections.abc import Callable

import numpy as np
from harness import Run, Sample, interleave, size, timed
from numpy.typing import NDArray

import headrace as hr

GIB = 1 << 30
SIZES = [1 << power for power in (10, 12, 14, 16, 17, 18, 19, 20, 21, 22, 23, 24)]
Copies = dict[str, Callable[[], object]]


def random_bytes(count: int) -> NDArray[np.uint8]:
    return np.random.default_rng(0).integers(0, 2**63, count // 8).view(np.uint8)


def copies(run: Run, data: NDArray[np.uint8], out: NDArray[np.uint8]) -> tuple[Copies, ...]:
    """Each library's upload, download into `out`, and download into a new array."""
    array = hr.asarray(data)
    up: Copies = {"Headrace": lambda: array.copy_from(data)}
    down: Copies = {"Headrace": lambda: array.to_numpy(out)}
    new: Copies = {"Headrace": array.to_numpy}
    if cupy := run.peer("cupy"):
        theirs = cupy.asarray(data)
        up["CuPy"] = lambda: theirs.set(data)
        down["CuPy"] = lambda: theirs.get(out=out)
        new["CuPy"] = theirs.get
    if torch := run.peer("torch"):
        source, target = torch.from_numpy(data), torch.from_numpy(out)
        tensor = source.cuda()
        up["PyTorch"] = lambda: tensor.copy_(source, non_blocking=True)
        down["PyTorch"] = lambda: target.copy_(tensor)
        new["PyTorch"] = tensor.cpu
    down["Headrace"]()
    assert np.array_equal(out, data), "the round trip changed the data"
    return up, down, new


def finished(work: Copies, calls: int) -> dict[str, Sample]:
    """Each copy `calls` times, until the last has arrived."""
    stream = hr.current_stream()

    def repeated(copy: Callable[[], object]) -> object:
        for _ in range(calls):
            result = copy()
        stream.synchronize()
        return result

    return {name: timed(lambda copy=copy: repeated(copy), calls) for name, copy in work.items()}


def large_copies(run: Run) -> None:
    def speed(seconds: float) -> str:
        return f"{GIB / seconds / 1e9:.1f} GB/s"

    up, down, new = copies(run, random_bytes(GIB), np.zeros(GIB, np.uint8))
    contenders = finished(up, 1)
    if run.on_gpu:
        target = hr.Buffer(GIB)
        upload = run.native("driver", "pinned_upload", ctypes.c_uint64, ctypes.c_uint64)
        contenders["driver from pinned"] = lambda: upload(target.ptr, GIB)
    times = interleave(contenders, 7)
    run.report("Upload 1 GiB", times, speed)
    if run.on_gpu:
        share = 100 * times["driver from pinned"] / times["Headrace"]
        run.judge("of pinned bandwidth", share, at_least=80, unit="%")

    run.report("Download 1 GiB into a used array", interleave(finished(down, 1), 3), speed)
    times = interleave(finished(new, 1), 3)
    run.report("Download 1 GiB into a new array", times, speed)
    run.judge_against_peers(times, at_least=4)


def smaller_copies(run: Run) -> None:
    for nbytes in SIZES:
        up, down, _ = copies(run, random_bytes(nbytes), np.zeros(nbytes, np.uint8))
        for direction, work in (("Upload", up), ("Download", down)):
            times = interleave(finished(work, 10), 61 if nbytes < 1 << 20 else 11)
            run.report(f"{direction} {size(nbytes)}", times)
            run.judge_against_peers(times, at_least=1.5 if nbytes == SIZES[-1] else 1)


# The driver's pinned memory counts as shared memory of the process, and nothing else here does.
PINNED = """
import re, sys, numpy as np, headrace as hr
def shared():
    return 1024 * int(re.search(r"RssShmem:\\s+(\\d+)", open("/proc/self/status").read())[1])
hr.Device(sys.argv[1]).use()
hr.zeros(1).to_numpy()
before = shared()
for nbytes in (1 << 16, 1 << 28, 1 << 31):
    hr.asarray(np.ones(nbytes, "u1")).to_numpy()
    print(shared() - before)
"""


def pinned_memory(run: Run) -> None:
    output = subprocess.check_output([sys.executable, "-c", PINNED, run.device.name], text=True)
    small, *large = (int(line) / 2**20 for line in output.split())
    print("Pinned memory that the engine holds:")
    run.judge("after copies of 64 KiB", small, at_most=0, unit=" MiB")
    for name, held in zip(("256 MiB", "2 GiB"), large, strict=True):
        run.judge(f"after copies of {name}", held, at_most=128, unit=" MiB")


def measure(run: Run) -> None:
    large_copies(run)
    smaller_copies(run)
    if run.on_gpu:
        pinned_memory(run)
