"""Replay an allocation log, Headrace's or RMM's, and compare memory resources on it.

By default the device is simulated, so a log from any GPU fits on any machine.
"""

import argparse
import json
import os
import sys
from typing import Any

from headrace import _core
from headrace._cli import CommandError, UsageError
from headrace._cli._progress import Progress

_RESOURCES = ("pool", "slab", "direct", "native")


def _size(text: str) -> str:
    try:
        _core._check_size(text)
    except (ValueError, OverflowError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", help="a CSV file from reinitialize(logging=True)")
    parser.add_argument("--plot", metavar="OUT", help="plot live and reserved memory")
    parser.add_argument("--device", help="allocate real memory on this device, such as cuda:0")
    parser.add_argument(
        "--resource",
        action="append",
        choices=_RESOURCES,
        help="the default pool, a pool of slabs, the driver, or its stream-ordered allocator; "
        "may be repeated (default: all that the device has)",
    )
    parser.add_argument("--initial-pool-size", metavar="SIZE", type=_size, help="such as 1GiB")
    parser.add_argument(
        "--maximum-pool-size", metavar="SIZE", type=_size, help="would the log have fitted?"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def _chosen(arguments: argparse.Namespace) -> list[str]:
    names = list(dict.fromkeys(arguments.resource or _RESOURCES[: 4 if arguments.device else 3]))
    if arguments.device is None:
        if "native" in names:
            raise UsageError("--resource native needs --device")
        if "%" in f"{arguments.initial_pool_size}{arguments.maximum_pool_size}":
            raise UsageError("a percentage needs --device")
    elif len(names) > 1 and os.path.exists(arguments.log) and not os.path.isfile(arguments.log):
        raise UsageError("with --device the log is read for each resource: save it to a file")
    return names


def _replay(arguments: argparse.Namespace, names: list[str]) -> dict[str, Any]:
    # On a real device they take turns, so that they do not compete for its memory.
    groups = [[name] for name in names] if arguments.device else [names]
    sizes = (arguments.initial_pool_size, arguments.maximum_pool_size)
    resources = []
    for group in groups:
        with Progress(f"Replaying {', '.join(group)}", os.path.getsize(arguments.log)) as progress:
            result = _core._replay(arguments.log, group, arguments.device, *sizes, progress.update)
        resources += result["resources"]
    return result | {"log": arguments.log, "device": arguments.device, "resources": resources}


def _print_table(result: dict[str, Any]) -> None:
    size, live = _core._size_text, result["peak_live_bytes"]
    requests = result["allocations"] + result["frees"]
    print(
        f"Allocations: {result['allocations']:,}. Frees: {result['frees']:,}. "
        f"Streams: {result['streams']}. Device: {result['device'] or 'simulated'}."
    )
    print(f"Live: {size(live)} at the peak, {size(result['final_live_bytes'])} at the end.")
    if result["logged_failures"]:
        print(f"Requests that failed in the log, and are left out: {result['logged_failures']:,}.")
    row = "{:<10} {:>14} {:>10} {:>13}  {}".format
    print("\n" + row("Resource", "Peak reserved", "Over live", "Each request", "Out of memory"))
    for each in result["resources"]:
        peak, failures = each["peak_reserved_bytes"], each["failures"]
        print(
            row(
                each["name"],
                "unknown" if peak is None else size(peak),
                f"{peak / live:.2f}x" if peak and not failures and live else "",
                f"{each['seconds'] / requests * 1e9:,.0f} ns" if requests else "",
                f"{failures:,}, from line {each['first_failure_line']}" if failures else "never",
            )
        )


def run(arguments: argparse.Namespace) -> int:
    names = _chosen(arguments)
    if arguments.plot is not None:
        try:
            from headrace._cli import _memory_plot
        except ImportError as error:
            raise CommandError("--plot needs matplotlib: pip install 'headrace[plot]'") from error
        _memory_plot.check_target(arguments.plot, arguments.log)
    result = _replay(arguments, names)
    for warning in result["warnings"]:
        print(f"headrace replay: warning: {warning}", file=sys.stderr)
    if arguments.json:
        print(json.dumps({"version": 1, **result}))
    else:
        _print_table(result)
    if arguments.plot is not None:
        _memory_plot.save(result, arguments.plot)
    return 0
