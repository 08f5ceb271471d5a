"""Times Headrace beside the driver and the installed peers, and prints the ratios."""

import argparse
import importlib
import os
import platform
from importlib import metadata
from pathlib import Path

from harness import Run

import headrace as hr

AREAS = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)


def describe_machine(device: hr.Device) -> None:
    cpus = len(os.sched_getaffinity(0))
    print(f"{device}: {device.description.name}; {cpus} CPUs, {hr.Device('host').description.name}")
    peers = [
        f"{package.name} {package.version}"
        for package in metadata.distributions()
        if package.name.startswith("cupy") or package.name in ("torch", "numpy", "cuda-core")
    ]
    print(f"Python {platform.python_version()}; {', '.join(sorted(peers))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(AREAS)}; by default all")
    parser.add_argument("--build", type=Path, required=True, help="the CMake build folder")
    parser.add_argument("--device", help="by default, the current device")
    options = parser.parse_args()
    if unknown := set(options.areas) - set(AREAS):
        parser.error(f"there is no {', '.join(unknown)}; choose from {', '.join(AREAS)}")

    run = Run(options.build.resolve(), hr.Device(options.device))
    describe_machine(run.device)
    if run.device.backend == "host":
        print("Without a GPU there is no driver or peer to compare with.")
    with run.device:
        for area in options.areas or AREAS:
            print(f"\n== {area}")
            importlib.import_module(f"bench_{area}").measure(run)
    print(f"\nTargets missed: {run.missed}")


if __name__ == "__main__":
    main()
