"""The time of an import, in a new interpreter."""

import subprocess
import sys
from importlib.util import find_spec

from harness import Run, Sample, interleave, timed


def interpreter(code: str) -> Sample:
    return timed(lambda: subprocess.run([sys.executable, "-c", code], check=True))


def measure(run: Run) -> None:
    contenders = {"nothing": interpreter("pass"), "Headrace": interpreter("import headrace")}
    if find_spec("cupy"):
        contenders["CuPy"] = interpreter("import cupy")
    times = interleave(contenders, 7)
    bare = times.pop("nothing")
    times = {name: time - bare for name, time in times.items()}
    run.report("Import, over a bare interpreter", times)
    if "CuPy" in times:
        run.judge("of CuPy's time", 100 * times["Headrace"] / times["CuPy"], at_most=10, unit="%")
