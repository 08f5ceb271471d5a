"""Other libraries' streams in Headrace, and Headrace's in theirs."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from kernels import kernel

import headrace as hr


def torch_streams():
    torch = pytest.importorskip("torch")
    return torch.cuda.Stream, lambda ours: torch.cuda.ExternalStream(ours.ptr)


def cupy_streams():
    cupy = pytest.importorskip("cupy")
    return cupy.cuda.Stream, cupy.cuda.Stream.from_external


def numba_streams():
    if not hasattr(np, "row_stack"):
        np.row_stack = np.vstack  # numba-cuda still imports it.
    cuda = pytest.importorskip("numba.cuda")
    return cuda.stream, lambda ours: cuda.external_stream(ours.ptr)


def rmm_streams():
    stream = pytest.importorskip("rmm.pylibrmm.stream")
    return stream.Stream, stream.Stream


def cuda_core_streams():
    device = pytest.importorskip("cuda.core").Device()
    device.set_current()
    return device.create_stream, device.create_stream


@pytest.mark.parametrize(
    "library", [torch_streams, cupy_streams, numba_streams, rmm_streams, cuda_core_streams]
)
def test_streams_pass_both_ways(cuda, library):
    make, accept = library()
    ours, x = hr.Stream(), hr.zeros(1, "f4")
    assert hr.Stream.from_external(accept(ours)) == ours

    pool = hr.StreamPool.from_streams([make(), ours, make()])
    gc.collect()
    assert len({pool.get_stream().ptr for _ in range(3)}) == 3
    for _ in range(30):
        kernel("add")(1, 1, (x, 1, 1), stream=pool.get_stream())
    kernel("add")(1, 1, (x, 1, 1), stream=make())
    assert x.item() == 31


def test_an_adopted_stream_is_kept_alive_and_no_longer(cuda):
    class Owner:
        def __init__(self):
            self.stream = pytest.importorskip("cupy").cuda.Stream()

        def __cuda_stream__(self):
            return 0, self.stream.ptr

    owner = Owner()
    alive, adopted = weakref.ref(owner), hr.Stream.from_external(owner)
    del owner
    assert alive().stream.ptr == adopted.ptr
    del adopted
    assert alive() is None


def test_each_thread_has_its_own_per_thread_stream(cuda):
    per_thread, slow_copy = hr.Stream.from_external(2), kernel("slow_copy")
    out = hr.zeros(64, "f4")

    def read_slowly():
        slow_copy(1, 1, (hr.full(64, 1, "f4", stream=per_thread), out, 64), stream=per_thread)

    def overwrite():
        return [hr.full(64, 9, "f4", stream=per_thread) for _ in range(8)]

    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        first.submit(read_slowly).result()
        others = second.submit(overwrite).result()
        assert (out.to_numpy() == 1).all()
        assert (others[0].to_numpy() == 9).all()
