"""Delay statistics per carrier, computed by a CUDA kernel on a GPU or on the CPU.

python examples/flight_delays.py
python examples/flight_delays.py sales.parquet --key region --value price
"""

import argparse
import io
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc
from input_tables import encode, key_text, load

import headrace as hr

Floats = npt.NDArray[np.float64]
STATISTICS = ("count", "mean", "std", "min", "max")
BLOCK = 256


def summarise(
    kernel: hr.RawKernel, table: hr.arrow.Table, key: str, value: str, groups: int
) -> Floats:
    """Returns a row of STATISTICS for each group."""
    most_blocks = 4 * table.device.attributes["multiprocessors"]

    def totals_about(centres: Floats) -> Floats:
        on_device = hr.asarray(centres)
        totals = hr.asarray(np.tile([0, 0, 0, np.inf, -np.inf], (groups, 1)))
        for batch in table.batches:
            keys, values, rows = batch[key], batch[value], batch.num_rows
            columns = (keys.values, keys.validity, values.values, values.validity)
            blocks = min((rows + BLOCK - 1) // BLOCK, most_blocks)
            kernel(blocks, BLOCK, (*columns, rows, on_device, groups, totals))
        return totals.to_numpy().T

    # Sums of squares lose the spread of values far from 0, so a second pass sums about the means.
    count, total, *_ = totals_about(np.zeros(groups))
    centres = np.nan_to_num(total / count, posinf=0, neginf=0)
    count, total, squares, low, high = totals_about(centres)
    std = np.sqrt(np.maximum(squares - total * total / count, 0) / (count - 1))
    result = np.column_stack([count, centres + total / count, std, low, high])
    result[count == 0, 1:] = np.nan
    return result


def reference(table: pa.Table, key: str, value: str, groups: int) -> Floats:
    """The same, by pyarrow.compute."""
    group = table[key].combine_chunks().indices.fill_null(groups - 1)
    rows = pa.table({"group": group, "x": table[value]}).filter(~pc.field("x").is_nan())

    def per_group(x: pa.ChunkedArray, function: str, options: object = None) -> Floats:
        grouped = rows.set_column(1, "x", x).group_by("group").aggregate([("x", function, options)])
        result = np.full(groups, 0.0 if function == "count" else np.nan)
        result[grouped["group"].to_numpy()] = grouped[f"x_{function}"].to_numpy()
        return result

    count, low, high = (per_group(rows["x"], function) for function in ("count", "min", "max"))
    shift = np.nan_to_num(low, posinf=0, neginf=0)
    shifted = pc.subtract(rows["x"], pc.take(shift, rows["group"]))
    std = per_group(shifted, "stddev", pc.VarianceOptions(ddof=1))
    return np.column_stack([count, shift + per_group(shifted, "mean"), std, low, high])


def disagreements(found: Floats, expected: Floats) -> npt.NDArray[np.intp]:
    """The groups that differ by more than the order of the additions can explain."""
    spread = np.nan_to_num(expected[:, 4] - expected[:, 3], posinf=0)
    slack = np.outer(spread, [0, 1e-9, 1e-9, 0, 0]) + abs(expected) * [0, 1e-15, 0, 0, 0]
    close = abs(found - expected) < slack
    close |= (found == expected) | (np.isnan(found) & np.isnan(expected))
    return np.flatnonzero(~close.all(axis=1))


def show(key: str, labels: pa.Array, result: Floats, top: int) -> None:
    """Prints the groups with the most values."""

    def text(x: float) -> str:
        if np.isnan(x):
            return "-"
        if x.is_integer():
            return f"{x:.16g}"
        return f"{x:.3f}" if abs(x) >= 1 else f"{x:.4g}"

    lines = [[key, *STATISTICS]]
    for group in np.argsort(-result[: len(labels), 0], kind="stable")[:top]:
        lines.append([key_text(labels[group]), *map(text, result[group])])
    first, *widths = (max(map(len, cells)) for cells in zip(*lines, strict=True))
    for name, *cells in lines:
        print(name.ljust(first), *map(str.rjust, cells, widths), sep="  ")
    if len(labels) > top:
        print(f"... and {len(labels) - top:,} more; --top shows them")


@contextmanager
def timed(step: str, times: dict[str, float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    hr.current_stream().synchronize()
    times[step] = time.perf_counter() - start


def run(options: argparse.Namespace) -> None:
    times: dict[str, float] = {}
    device = hr.current_device()
    device.synchronize()  # Starts the driver, which is no step's cost.
    with timed("read", times):
        table, key, value, title = load(options.file, options.key, options.value, options.decimal)
        table, labels = encode(table, key, value)
    with timed("upload", times):
        uploaded = hr.arrow.to_device(table)
    with timed("compile", times):
        module = hr.RawModule(path=Path(__file__).with_suffix(".cu"))
        kernel = module.get_function("add_totals")
    groups = max(len(labels), 1)
    with timed("compute", times):
        result = summarise(kernel, uploaded, key, value, groups)
    with timed("check", times):
        expected = reference(table, key, value, groups)

    print(f"{title}\n{value} by {key}, over {table.num_rows:,} rows\n")
    show(key, labels, result, options.top)
    print(f"\nDevice: {device.name} ({device.description.name})")
    for step, seconds in times.items():
        print(f"  {step:8}{1000 * seconds:9.1f} ms")
    for group in disagreements(result, expected):
        name = key_text(labels[group])
        sys.exit(f"MISMATCH for {name}: {result[group]}; pyarrow has {expected[group]}")
    print("The results match pyarrow.compute.")


def main() -> None:
    parser = argparse.ArgumentParser(description="Statistics per key, computed by a CUDA kernel.")
    parser.add_argument(
        "file", nargs="?", type=Path, help="Parquet, Arrow or CSV; default: flights"
    )
    parser.add_argument("--key", help="the column to group by")
    parser.add_argument("--value", help="the column of numbers")
    parser.add_argument("--device", help="such as cuda:0 or host; default: a GPU if there is one")
    parser.add_argument("--decimal", choices=".,", help="a CSV file's decimal mark, if in doubt")
    parser.add_argument("--top", type=int, default=40, help="how many keys to print; default: 40")
    options = parser.parse_args()
    if options.file and (options.key is None or options.value is None):
        parser.error("a file needs --key and --value, the names of two of its columns")
    if options.top < 0:
        parser.error("--top cannot be negative")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A key may not fit the terminal's set.
    try:
        device = hr.Device(options.device) if options.device else hr.current_device()
        with device, np.errstate(all="ignore"):  # A group without values gives NaN.
            run(options)
    except (OSError, ValueError, hr.Error, pa.ArrowException) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
