"""The default pool, reinitialize, and a device's figures."""

import gc
import itertools
import random
import re
import threading
import time

import numpy as np
import pytest
from kernels import blocks, kernel

import headrace as hr

pytestmark = pytest.mark.portable

MIB = 1 << 20
each_backing = pytest.mark.parametrize(
    "backing", [pytest.param("virtual", marks=pytest.mark.needs("virtual_memory")), "slab"]
)


@pytest.fixture(autouse=True)
def fresh_resources():
    gc.collect()
    hr.reinitialize()
    yield
    hr.reinitialize()


def reserved(device, memory="device"):
    return device.memory_stats(memory).reserved_bytes


def test_the_default_is_a_pool_that_starts_empty(any_device):
    pool = any_device.memory_resource
    assert isinstance(pool, hr.mr.PoolMemoryResource)
    assert pool is hr.mr.get_current_device_resource()
    assert pool.upstream_mr is None
    assert pool.backing == ("virtual" if "virtual_memory" in any_device.capabilities else "slab")
    assert reserved(any_device) == 0


def test_the_figures_follow_the_buffers(any_device):
    small, large = hr.Buffer(1000), hr.empty(5 * MIB, "uint8")
    stats = any_device.memory_stats()
    assert (stats.live_bytes, stats.live_count) == (5 * MIB + 1000, 2)
    assert stats.reserved_bytes == 8 * MIB
    del large
    stats = any_device.memory_stats()
    assert (stats.live_bytes, stats.live_count, stats.peak_bytes) == (1000, 1, 5 * MIB + 1000)
    assert stats.largest_free_block == 6 * MIB
    any_device.trim()
    assert reserved(any_device) == 2 * MIB
    del small
    any_device.trim()
    assert reserved(any_device) == 0


def test_neighbours_keep_their_bytes(any_device):
    rng = random.Random(1)
    live = []
    for step in range(150):
        if live and rng.random() < 0.4:
            live.pop(rng.randrange(len(live)))
        value = step % 255 + 1
        live.append((hr.full(1 + rng.randrange(1 << rng.randrange(22)), value, "uint8"), value))
        if step % 50 == 0:
            any_device.trim()
    for array, value in live:
        assert (array.to_numpy() == value).all()


def test_trim_gives_memory_back_to_the_driver(cuda):
    def given_back():
        array = hr.zeros(1024 * MIB, "uint8")
        cuda.synchronize()
        before, _ = cuda.memory_info()
        del array
        cuda.trim()
        return cuda.memory_info()[0] - before

    # Other processes move the device's free memory too.
    assert any(abs(given_back() - 1024 * MIB) <= 24 * MIB for _ in range(20))


def test_trim_keeps_what_queued_work_still_uses(device, stall):
    stream = hr.Stream()
    source, target = hr.full(MIB, 7, "int32", stream=stream), hr.zeros(MIB, "int32", stream=stream)
    device.synchronize()
    held = stall(stream)
    target.copy_from(source, stream=stream)
    del source
    device.trim()
    assert reserved(device) == 8 * MIB
    held.release()
    assert (target.to_numpy() == 7).all()


@each_backing
def test_a_pool_serves_its_whole_cap_new_and_after_churn(device, backing):
    hr.reinitialize(None, False, "64MiB", "1GiB", device, backing=backing)
    assert reserved(device) == 64 * MIB
    assert hr.Buffer(1024 * MIB).nbytes == 1024 * MIB
    rng, streams, live = random.Random(2), [hr.Stream() for _ in range(3)], []
    for _ in range(1500):
        live.append(
            hr.Buffer(1 + rng.randrange(1 << rng.randrange(24)), stream=rng.choice(streams))
        )
        if len(live) > 40:
            live.pop(rng.randrange(40))
    live.clear()
    whole = hr.Buffer(1024 * MIB)
    whole[-4:].copy_from(b"last")
    assert whole[-4:].tobytes() == b"last"
    assert reserved(device) == 1024 * MIB


@pytest.mark.parametrize("count", [1, 2, 16])
@pytest.mark.needs("virtual_memory")
def test_one_trace_fits_one_cap_on_any_number_of_streams(device, count):
    hr.reinitialize(maximum_pool_size="64MiB", devices=device)
    rng, streams, live = random.Random(3), [hr.Stream() for _ in range(count)], []
    for step in range(300):
        nbytes = 1 + rng.randrange(1 << rng.randrange(10, 24))
        while sum(array.nbytes for array, _ in live) + nbytes > 36 * MIB:
            live.pop(rng.randrange(len(live)))
        live.append((hr.full(nbytes, step % 256, "uint8", stream=streams[step % count]), step))
    assert all((array.to_numpy() == step % 256).all() for array, step in live)
    assert device.memory_resource.peak_pool_size() <= 64 * MIB


@pytest.mark.parametrize("backing", [None, "slab"])
@pytest.mark.parametrize(
    ("count", "each", "cap", "large"),
    [
        (16, 10, 64, 62),
        (16, 10, 16, 14),
        (100, 10, 16, 14),
        (16, 100_000, 16, 14),
        (16, MIB, 64, 48),
    ],
)
def test_streams_share_extents(device, backing, count, each, cap, large):
    hr.reinitialize(maximum_pool_size=cap * MIB, backing=backing)
    streams = [hr.Stream() for _ in range(count)]
    kept = [hr.Buffer(each, stream=stream) for stream in streams]
    assert reserved(device) == (cap - large) * MIB
    kept.append(hr.Buffer(large * MIB))
    assert device.memory_stats().live_bytes == count * each + large * MIB


@pytest.mark.needs("addresses")
def test_busy_streams_share_an_extent_and_keep_their_pieces(device, stall):
    streams = [hr.Stream() for _ in range(4)]
    for stream in streams:
        stall(stream)
    rounds = [[hr.Buffer(10, stream=stream).ptr for stream in streams] for _ in range(3)]
    assert len(set(rounds[0])) == len(streams)
    assert rounds[0] == rounds[1] == rounds[2]
    assert reserved(device) == 2 * MIB


@pytest.mark.parametrize("cap", [None, "8MiB"])
def test_a_dropped_block_is_overwritten_only_behind_its_reader(device, stall, cap):
    hr.reinitialize(maximum_pool_size=cap, devices=device)
    a, b, n = hr.Stream(), hr.Stream(), MIB
    copy = kernel("copy")
    source, target = hr.full(n, 3, "float32", stream=a), hr.zeros(n, "float32", stream=a)
    copy(*blocks(n), (target, target, n))
    device.synchronize()
    held = stall(b)
    copy(*blocks(n), (source, target, n), stream=b)
    del source
    newer = hr.full(n, 9, "float32", stream=a)
    held.release()
    assert (target.to_numpy() == 3).all()
    assert (newer.to_numpy() == 9).all()


@each_backing
@pytest.mark.parametrize("cap", [None, "24MiB"])
def test_lagging_streams_never_see_a_block_s_next_contents(device, backing, cap):
    rng, streams, rounds = random.Random(4), [hr.Stream() for _ in range(4)], 250
    seen = hr.zeros((rounds, 2), "int32")
    hr.reinitialize(maximum_pool_size=cap, devices=device, backing=backing)
    for step in range(rounds):
        writer, reader = rng.choice(streams), rng.choice(streams)
        array = hr.empty(1 + rng.randrange(1 << rng.randrange(8, 23)), "int32", stream=writer)
        array.fill(step, stream=writer)
        if step % 8 == 0:
            reader.add_callback(lambda: time.sleep(0.002))
        seen[step, :1].copy_from(array[:1], stream=reader)
        seen[step, 1:].copy_from(array[-1:], stream=reader)
        del array
    assert seen.to_numpy().tolist() == [[step, step] for step in range(rounds)]


def test_memory_stays_bounded_while_the_device_is_stalled(device, stall):
    a, b, n = hr.Stream(), hr.Stream(), MIB
    total, saxpy = hr.zeros(256, "float32"), kernel("saxpy")
    saxpy(1, 256, (1, hr.full(n, 0, "float32"), total, 256))
    device.synchronize()
    held = stall(b)
    for value in range(200):
        array = hr.empty(n, "float32", stream=a)
        array[:256].fill(value, stream=a)
        saxpy(1, 256, (1, array, total, 256), stream=b)
        del array
    assert device.memory_resource.peak_pool_size() <= 40 * MIB
    held.release()
    assert (total.to_numpy() == sum(range(200))).all()


def test_a_new_stream_does_not_wait_for_memory_freed_behind_a_stall(device, stall):
    stalled = hr.Stream()
    array = hr.zeros(64 * MIB, "uint8", stream=stalled)
    other = hr.Stream()
    device.synchronize()
    held = stall(stalled)
    array.fill(1, stream=stalled)
    del array
    assert (
        hr.full(64 * MIB, 2, "uint8", stream=other)[:4].to_numpy(stream=other).tolist() == [2] * 4
    )
    held.release()


@pytest.mark.parametrize("power", [20, 23, 26])
@pytest.mark.needs("pinned_memory")
def test_pinning_takes_about_what_was_asked_for(device, power):
    nbytes = 2**power + 1
    buffer = hr.Buffer(nbytes, memory="pinned")
    address = buffer.ptr
    assert nbytes <= reserved(device, "pinned") <= 1.07 * nbytes
    assert reserved(device) == 0
    del buffer
    assert hr.Buffer(nbytes, memory="pinned").ptr == address


def test_things_die_in_any_order_on_any_thread(device):
    upstream = hr.mr.StatisticsResourceAdaptor(hr.mr.DirectMemoryResource())
    add = kernel("add")
    for turn, order in enumerate(itertools.permutations(("pool", "stream", "array"))):
        things = {"pool": hr.mr.PoolMemoryResource(upstream), "stream": hr.Stream()}
        device.memory_resource = things["pool"]
        things["array"] = hr.zeros(256, "float32", stream=things["stream"])
        add(1, 256, (things["array"], 1, 256), stream=things["stream"])
        hr.reinitialize(devices=device)
        assert upstream.allocation_counts.current_count == 1
        if turn % 2:
            things["cycle"] = things
        else:
            for name in order:
                thread = threading.Thread(target=things.pop, args=(name,))
                thread.start()
                thread.join()
        del things
        gc.collect()
        device.synchronize()
        assert upstream.allocation_counts.current_count == 0


@pytest.mark.needs("addresses")
def test_resources_left_as_globals_exit_quietly(device, run_python, tmp_path):
    result = run_python(
        f"""
        import headrace as hr
        base = hr.mr.PoolMemoryResource()
        class Mine(hr.mr.MemoryResource):
            def allocate(self, nbytes, stream): return base.allocate(nbytes, stream)
            def deallocate(self, ptr, nbytes, stream): base.deallocate(ptr, nbytes, stream)
        mr = hr.mr.TrackingResourceAdaptor(hr.mr.PoolMemoryResource(Mine()))
        mr = hr.mr.FailureCallbackResourceAdaptor(mr, lambda nbytes: False)
        hr.current_device().memory_resource = hr.mr.LoggingResourceAdaptor(mr, "{tmp_path}/log")
        stream = hr.Stream()
        figures = hr.statistics().__enter__()
        array = hr.full(1 << 20, 1, stream=stream)
        print(array.to_numpy().sum())
        """,
        HEADRACE_DEVICE=device,
    )
    assert (result.stdout, result.stderr) == ("1048576\n", "")


def test_the_pool_works_when_addresses_are_scarce(run_python):
    result = run_python(
        """
        import resource, numpy, headrace as hr
        hr.Stream().synchronize()
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 30),) * 2)
        buffers = [hr.Buffer(size) for size in (100, 10 << 20, 300 << 20, 100 << 20)]
        for buffer in buffers:
            buffer[-2:].copy_from(b"ok")
        elsewhere = bytes(300 << 20)
        print([buffer[-2:].tobytes() for buffer in buffers] == [b"ok"] * 4)
        """,
        HEADRACE_DEVICE="host",
    )
    assert result.stdout == "True\n"


def test_out_of_memory_explains_itself_and_the_pool_works_on(device):
    hr.reinitialize(maximum_pool_size="16MiB", devices=device)
    held = hr.Buffer(9 * MIB)
    with pytest.raises(MemoryError) as caught:
        hr.Buffer(8 * MIB)
    assert isinstance(caught.value, hr.OutOfMemoryError)
    assert re.fullmatch(
        rf"{device} is out of memory: requested 8.00 MiB \(8388608 bytes\) of device memory, with "
        r"9.00 MiB live in 1 block, 10.00 MiB reserved, a largest free block of 1.00 MiB and a cap "
        r"of 16.00 MiB. The device has [\d.]+ .iB free of [\d.]+ .iB. Drop .* raise the cap.",
        str(caught.value),
    )
    del held
    assert hr.full(16 * MIB, 1, "uint8").to_numpy().all()


@pytest.mark.needs("addresses")
def test_memory_that_waits_for_the_device_is_reclaimed_before_running_out(device):
    if "host_accessible" in device.capabilities:
        pytest.skip("this device's consumers have no streams")
    hr.reinitialize(maximum_pool_size="16MiB", devices=device)
    for value in range(3):
        # A consumer that names no stream may be using it on any.
        hr.full(16 * MIB, value, "uint8").__dlpack__(stream=-1)
        assert device.memory_stats().live_bytes == 16 * MIB


def test_bad_sizes_are_refused_at_once(device, stall):
    held = stall(hr.Stream())
    for nbytes, error, message in [
        (-1, ValueError, "negative"),
        (2**64, OverflowError, "64 bits"),
        (2**63 - 1, hr.OutOfMemoryError, "more than the whole device"),
        (device.memory_info()[1] + 1, hr.OutOfMemoryError, "more than the whole device"),
    ]:
        for allocate in (hr.Buffer, hr.mr.DirectMemoryResource().allocate):
            with pytest.raises(error, match=message):
                allocate(nbytes)
    with pytest.raises(OverflowError):
        hr.empty((2**40, 2**40), "float32")
    held.release()
    assert reserved(device) == 0


def limit_of(size):
    return hr.mr.LimitingResourceAdaptor(hr.mr.DirectMemoryResource(), size).get_allocation_limit()


@pytest.mark.parametrize(
    ("text", "nbytes"),
    [
        ("2GiB", 2**31),
        ("2 gb", 2 * 10**9),
        ("1.5G", 15 * 10**8),
        (" 512 Mi\n", 2**29),
        ("0.1KB", 100),
        (".5kib", 512),
        ("4.35 MB", 4_350_000),
        ("1TiB", 2**40),
        ("123", 123),
        ("123 B", 123),
        ("0", 0),
        (2e9, 2 * 10**9),
        (np.int64(7), 7),
    ],
)
def test_size_text(host, text, nbytes):
    assert limit_of(text) == nbytes


def test_a_size_can_be_a_share_of_the_device(device):
    total = device.memory_info()[1]
    assert (limit_of("50%"), limit_of("12.5 %")) == (total // 2, total // 8)


@pytest.mark.parametrize(
    "text",
    ["", "GiB", "2 GiBs", "2,5G", "1e9", "1.5", "-1G", "2 G B", "101%", "1.2.3M", "2XB", "."],
)
def test_other_size_text_is_refused_by_name(host, text):
    with pytest.raises(ValueError, match=re.escape(f"maximum_pool_size is '{text}'")):
        hr.reinitialize(maximum_pool_size=text)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"initial_pool_size": -1}, ValueError, "initial_pool_size cannot be negative"),
        ({"initial_pool_size": 0.5}, ValueError, "'50%'"),
        ({"initial_pool_size": True}, TypeError, "initial_pool_size"),
        ({"initial_pool_size": [1]}, TypeError, "initial_pool_size"),
        ({"initial_pool_size": "9" * 30 + "P"}, OverflowError, "initial_pool_size"),
        ({"initial_pool_size": "1PiB"}, hr.OutOfMemoryError, "whole device"),
        ({"initial_pool_size": "2M", "maximum_pool_size": "1M"}, ValueError, "above its maximum"),
        ({"pool_allocator": "no"}, TypeError, "pool_allocator"),
        ({"backing": "heap"}, ValueError, "'virtual' or 'slab', not 'heap'"),
        ({"devices": ["host", "nowhere"]}, ValueError, "no device 'nowhere'"),
        ({"devices": 99}, ValueError, "no device 'cuda:99'"),
        ({"logging": True}, ValueError, "log_file_name"),
        ({"logging": True, "log_file_name": "/no/such/log"}, FileNotFoundError, "/no/such/log"),
    ],
)
def test_a_refused_reinitialize_changes_nothing(host, monkeypatch, arguments, error, message):
    for variable in ("HEADRACE_LOG_FILE", "RMM_LOG_FILE"):
        monkeypatch.delenv(variable, raising=False)
    before = host.memory_resource
    with pytest.raises(error, match=message):
        hr.reinitialize(**arguments)
    assert host.memory_resource is before


def test_older_buffers_outlive_reinitialize(any_device):
    old = hr.full(1000, 5, "int32")
    hr.reinitialize(pool_allocator=False, devices=[any_device.name])
    assert type(any_device.memory_resource) is hr.mr.DirectMemoryResource
    new = old.copy()
    assert any_device.memory_stats().live_bytes == 4000
    assert old.to_numpy().tolist() == new.to_numpy().tolist() == [5] * 1000


def test_reinitialize_reaches_the_devices_that_it_names(host):
    others = [device for device in hr.devices() if device != host]
    before = [device.memory_resource for device in others]
    hr.reinitialize(initial_pool_size="4MiB", devices="host")
    assert [device.memory_resource for device in others] == before
    assert reserved(host) == 4 * MIB
    hr.reinitialize(initial_pool_size="6MiB", backing="virtual")
    assert {reserved(device) for device in hr.devices()} == {6 * MIB}


@pytest.mark.parametrize(
    ("pooled", "kind"), [(None, hr.mr.ManagedMemoryResource), (True, hr.mr.PoolMemoryResource)]
)
@pytest.mark.needs("managed_memory")
def test_managed_memory_is_pooled_only_on_request(device, pooled, kind):
    hr.reinitialize(pooled, managed_memory=True, devices=device)
    assert type(device.memory_resource) is kind
    arrays = [hr.full(10, 3, "int32")]
    arrays.append(arrays[0].copy())
    assert [(each.buffer.memory, each.to_numpy().sum()) for each in arrays] == [("managed", 30)] * 2
    assert device.memory_stats().live_count == 2


def test_a_maximum_holds_without_a_pool(device):
    hr.reinitialize(pool_allocator=False, maximum_pool_size="1MiB", devices=device)
    assert hr.Buffer(MIB).nbytes == MIB
    with pytest.raises(hr.OutOfMemoryError, match=r"cap of 1.00 MiB"):
        hr.Buffer(MIB + 1)


def test_statistics_are_exact_and_nest(any_device):
    before, pool = hr.Buffer(50), any_device.memory_resource
    with hr.statistics() as outer:
        kept = hr.Buffer(1000)
        del before
        with hr.statistics() as inner:
            for _ in range(4):
                hr.Buffer(300, stream=hr.Stream())
            late = hr.Buffer(20)
            assert any_device.memory_resource is pool
        del late
    del kept
    assert (inner.live_bytes, inner.live_count, inner.peak_bytes) == (20, 1, 300)
    assert (outer.live_bytes, outer.live_count, outer.peak_bytes) == (1000, 1, 1300)
    assert outer.reserved_bytes == reserved(any_device)
    assert outer.largest_free_block == 2 * MIB - 2 * (16 << 10)  # Two heaps have a piece each.


def test_statistics_survive_a_new_resource_and_an_exception(host):
    figures = hr.statistics("host")
    with pytest.raises(hr.Error, match="not begun"):
        _ = figures.live_bytes

    def work():
        with figures:
            first = hr.Buffer(10)
            hr.reinitialize(pool_allocator=False)
            raise KeyError(first, hr.Buffer(5))

    with pytest.raises(KeyError):
        work()
    hr.Buffer(1000)
    assert figures.peak_bytes == 15
    assert type(host.memory_resource) is hr.mr.DirectMemoryResource


def test_an_absurd_initial_size_is_reported_as_given(any_device):
    with pytest.raises(hr.OutOfMemoryError, match=f"{2**50} bytes"):
        hr.reinitialize(initial_pool_size="1PiB")


def test_a_cap_serves_whole_multiples_of_256_bytes(any_device):
    hr.reinitialize(initial_pool_size=10**7, maximum_pool_size=10**7)
    with pytest.raises(hr.OutOfMemoryError, match="multiple of 256 bytes"):
        hr.Buffer(10**7)
    assert hr.Buffer(9_999_872).nbytes == 9_999_872


@pytest.mark.parametrize("memory", ["pinned", "managed"])
@pytest.mark.needs("pinned_memory", "managed_memory")
def test_no_one_is_told_to_drop_buffers_when_none_is_live(device, memory):
    with pytest.raises(hr.OutOfMemoryError, match="check the size") as caught:
        hr.Buffer(1 << 47, memory=memory)
    assert "Drop buffers" not in str(caught.value)


@pytest.mark.parametrize("make", [hr.Buffer, hr.empty, hr.zeros, lambda size: hr.full(size, 1)])
def test_none_is_refused_as_a_size_in_plain_words(host, make):
    with pytest.raises(TypeError, match=r"(nbytes|shape).* must be .*, not None"):
        make(None)
