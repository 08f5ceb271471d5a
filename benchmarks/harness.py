"""Timing and reporting. Contenders take turns, so that each meets the same machine."""

import ctypes
import importlib
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import headrace as hr

Sample = Callable[[], float]
"""Does some work, and returns the seconds that one unit of it took."""


def timed(work: Callable[[], object], calls: int = 1) -> Sample:
    """For work that makes `calls` calls. Its result is dropped after the clock has stopped."""

    def sample() -> float:
        start = time.perf_counter()
        result = work()
        elapsed = time.perf_counter() - start
        del result
        return elapsed / calls

    return sample


def interleave(contenders: Mapping[str, Sample], rounds: int) -> dict[str, float]:
    """Each one's median, after a round that warms it up. The order rotates."""
    names = list(contenders)
    samples: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(rounds + 1):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(contenders[name]())
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def size(nbytes: float) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if nbytes >= scale:
            return f"{nbytes / scale:.4g} {unit}"
    return f"{nbytes:.0f} B"


@dataclass
class Run:
    """What a benchmark is given: the device, the peers, the C++ side, and the report."""

    build: Path
    device: hr.Device
    missed: int = 0

    @property
    def on_gpu(self) -> bool:
        return self.device.backend == "cuda"

    def peer(self, name: str) -> ModuleType | None:
        """A GPU library, if it is installed and there is a GPU."""
        if not self.on_gpu:
            return None
        try:
            module = importlib.import_module(name)
        except ImportError:
            return None
        return module if name != "torch" or module.cuda.is_available() else None

    def native(self, library: str, name: str, *parameters: type) -> Callable[..., float]:
        """A function of benchmarks/<library>.cpp that returns a double."""
        function = ctypes.CDLL(str(self.build / "benchmarks" / f"libbench_{library}.so"))[name]
        function.argtypes, function.restype = parameters, ctypes.c_double
        return function

    def report(
        self,
        work: str,
        figures: Mapping[str, float],
        show: Callable[[float], str] = duration,
    ) -> None:
        print(f"{work}: " + ", ".join(f"{name} {show(value)}" for name, value in figures.items()))

    def judge(
        self,
        what: str,
        value: float,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        unit: str = "x",
    ) -> None:
        line = f"    {value:.2f}{unit} {what}"
        if at_least is not None or at_most is not None:
            met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
            bound = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:g}"
            line += f" (target {bound}{unit}: {'met' if met else 'MISSED'})"
            self.missed += not met
        print(line, flush=True)

    def judge_against_peers(self, times: Mapping[str, float], at_least: float) -> None:
        """Headrace's speed over that of the fastest of the others, if there is any."""
        peers = {name: time for name, time in times.items() if name != "Headrace"}
        if peers:
            best = min(peers, key=peers.__getitem__)
            ratio = peers[best] / times["Headrace"]
            self.judge(f"the speed of the best peer, {best}", ratio, at_least=at_least)
