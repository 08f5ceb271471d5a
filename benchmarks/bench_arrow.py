"""Uploads of Arrow tables, and batches of a source that does not fit on the device."""

import ctypes
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from harness import Run, Sample, interleave, size, timed

import headrace as hr

GIB = 1 << 30
PREFETCH = 2

BUSY = """
__global__ void busy(const double* values, long long rows, int rounds, double* out) {
    long long row = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    double x = values[row];
    for (int i = 0; i < rounds; ++i) x = x * 0.999 + 1;
    out[row] = x;
}"""


def mixed_batch(rows: int, seed: int = 0) -> pa.RecordBatch:
    """About 64 bytes a row. It is a slice, so its bitmaps are shifted and its offsets rebased."""
    random = np.random.default_rng(seed)
    rows += 1
    nulls = random.random(rows) < 0.1

    def offsets(most: int) -> np.ndarray:
        return np.cumsum(random.integers(1, most, rows + 1), dtype=np.int32)

    letters, items = offsets(32), offsets(6)
    text = pa.py_buffer(random.integers(97, 123, letters[-1], np.uint8))
    codes = pa.array(random.integers(0, 1000, rows, np.int32), mask=nulls)
    columns = {
        "id": np.arange(rows),
        "price": pa.array(random.random(rows), mask=nulls),
        "at": pa.array(np.arange(rows), pa.timestamp("us")),
        "flag": pa.array(nulls),
        "name": pa.StringArray.from_buffers(rows, pa.py_buffer(letters), text),
        "kind": pa.DictionaryArray.from_arrays(codes, [f"kind {i}" for i in range(1000)]),
        "tags": pa.ListArray.from_arrays(items, random.random(items[-1], np.float32)),
    }
    return pa.record_batch(columns).slice(1)


def buffer_by_buffer(cupy: ModuleType, table: pa.Table) -> Callable[[], object]:
    """The buffers are listed beforehand, and are neither checked nor rebased."""
    arrays = [array for batch in table.to_batches() for array in batch.columns]
    arrays += [array.dictionary for array in arrays if pa.types.is_dictionary(array.type)]
    buffers = {each.address: each for array in arrays for each in array.buffers() if each}
    views = [np.frombuffer(each, np.uint8) for each in buffers.values()]
    return lambda: [cupy.asarray(view) for view in views]


def uploads(run: Run, table: pa.Table) -> dict[str, Sample]:
    def finished(upload: Callable[[], object]) -> Sample:
        return timed(lambda: (upload(), hr.current_stream().synchronize()))

    assert hr.arrow.to_device(table).to_pyarrow() == table, "the round trip changed the data"
    contenders = {"Headrace": finished(lambda: hr.arrow.to_device(table))}
    if cupy := run.peer("cupy"):
        contenders["CuPy"] = finished(buffer_by_buffer(cupy, table))
    return contenders


def large_table(run: Run, table: pa.Table, shape: str) -> None:
    nbytes = table.nbytes
    contenders = uploads(run, table)
    if run.on_gpu:
        target = hr.Buffer(nbytes)
        upload = run.native("driver", "pinned_upload", ctypes.c_uint64, ctypes.c_uint64)
        contenders["driver from pinned"] = lambda: upload(target.ptr, nbytes)
    else:
        plain = np.ones(nbytes, np.uint8)
        contenders["one plain array"] = timed(lambda: hr.asarray(plain))
    times = interleave(contenders, 7)
    work = f"Upload {size(nbytes)} of mixed columns in {shape}"
    run.report(work, times, lambda seconds: f"{nbytes / seconds / 1e9:.1f} GB/s")
    if run.on_gpu:
        share = 100 * times["driver from pinned"] / times["Headrace"]
        run.judge("of pinned bandwidth", share, at_least=70, unit="%")
    if "CuPy" in times:
        run.judge("the speed of CuPy", times["CuPy"] / times["Headrace"], at_least=4)


def many_columns(run: Run) -> None:
    random = np.random.default_rng(0)
    nulls = random.random(1000) < 0.1
    columns = [pa.array(random.random(1000), mask=nulls if i % 2 else None) for i in range(1000)]
    times = interleave(uploads(run, pa.table(columns, [f"c{i}" for i in range(1000)])), 31)
    run.report("Upload 1,000 columns of 1,000 rows", times)
    run.judge_against_peers(times, at_least=10)


def pipeline(run: Run, name: str, source: object, read: Callable[[], Iterable[object]]) -> None:
    """The kernel is tuned to take as long as the slower of reading and uploading."""
    first = next(iter(read()))
    count, rows = sum(1 for _ in read()), first.num_rows
    kernel, out = hr.RawKernel(BUSY, "busy"), hr.empty(rows, "float64")
    resident = hr.arrow.to_device(first)
    batch_bytes = hr.getsizeof(resident).allocated
    prices = resident["price"].values.copy()
    del resident

    def compute(values: Iterable[hr.Array], rounds: int) -> None:
        for each in values:
            kernel((rows + 255) // 256, 256, (each, each.size, rounds, out))
        hr.current_stream().synchronize()

    def upload_all() -> float:
        seconds = 0.0
        for batch in read():
            start = time.perf_counter()
            hr.arrow.to_device(batch)
            hr.current_stream().synchronize()
            seconds += time.perf_counter() - start
        return seconds

    stages = {"read": timed(lambda: sum(1 for _ in read())), "upload": upload_all}
    slowest, rounds = max(interleave(stages, 1).values()), 1
    compute([prices], rounds)
    while (seconds := timed(partial(compute, [prices] * count, rounds))()) < slowest / 2:
        rounds *= 2
    rounds = max(int(rounds * slowest / seconds), 1)
    stages["compute"] = timed(lambda: compute([prices] * count, rounds))

    def all_three() -> None:
        batches = hr.arrow.iter_batches(source, prefetch=PREFETCH)
        compute((batch["price"].values for batch in batches), rounds)

    cap = count * batch_bytes // 10
    hr.reinitialize(maximum_pool_size=cap, devices=run.device)
    times = interleave({**stages, "iter_batches": timed(all_three)}, 3)
    with hr.statistics() as memory:
        all_three()
    hr.reinitialize(devices=run.device)
    run.report(
        f"{count} batches of {size(batch_bytes)} from {name}, in a pool of {size(cap)}", times
    )
    held = memory.peak_bytes / batch_bytes
    run.judge("on the device", round(held, 1), at_most=PREFETCH + 2, unit=" batches")
    # On the host device the stages compete for the same cores, so they cannot hide each other.
    ratio = times["iter_batches"] / max(times[stage] for stage in stages)
    run.judge("the slowest stage alone", ratio, at_most=1.15 if run.on_gpu else None)


def larger_than_the_pool(run: Run) -> None:
    table = pa.Table.from_batches([mixed_batch(1 << (19 if run.on_gpu else 17))] * 80)
    pipeline(run, "memory", table, table.to_batches)
    batch = mixed_batch(1 << 17).select(["id", "price", "at", "name"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.parquet"
        pyarrow.parquet.write_table(pa.Table.from_batches([batch] * 80), path, batch.num_rows)

        def read() -> Iterable[pa.RecordBatch]:
            file = pyarrow.parquet.ParquetFile(path, memory_map=True)
            for group in range(file.num_row_groups):
                yield from file.read_row_group(group).to_batches()

        pipeline(run, "Parquet", path, read)


def measure(run: Run) -> None:
    rows = GIB // 64
    large_table(run, pa.table(mixed_batch(rows)), "one batch")
    chunks = [mixed_batch(rows // 256, seed) for seed in range(256)]
    large_table(run, pa.Table.from_batches(chunks), "256 batches")
    del chunks
    many_columns(run)
    larger_than_the_pool(run)
