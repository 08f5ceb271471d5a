"""What another process sees of a shared object, and how long the memory stays."""

import copy
import pickle
import threading

import numpy as np
import pytest
from kernels import kernel
from peer import Peer, allocating_from, eventually, live_bytes

import headrace as hr

MIB = 1 << 20
pytestmark = pytest.mark.needs("sharing")


@pytest.fixture(scope="module")
def running_peer():
    with Peer() as started:
        yield started


@pytest.fixture
def peer(running_peer, device):
    """An importer. The test allocates from a new pool, so that its figures are its own."""
    with allocating_from(hr.mr.PoolMemoryResource()):
        yield running_peer
        running_peer.forget(device)


def pattern(nbytes, seed=0):
    return np.random.default_rng(seed).integers(0, 256, nbytes, np.uint8)


def test_pooled_buffers_and_a_middle_slice_show_exactly_their_bytes(peer):
    first, second = hr.asarray(pattern(1000, 1)).buffer, hr.asarray(pattern(777, 2)).buffer
    objects = [first, second, second[101:433], second[5:5], hr.Buffer(0)]
    tokens = [hr.share(each) for each in objects]
    seen = peer("[(type(b := t.open()), str(b.device), b.tobytes()) for t in ts]", ts=tokens)
    assert seen == [(hr.Buffer, str(first.device), each.tobytes()) for each in objects]


@pytest.mark.parametrize("dtype", ["float32", "complex128", "bool", "M8[ms]", "u1,f8", "S5"])
def test_arrays_keep_their_type_and_strides(peer, dtype):
    data = np.arange(120).reshape(4, 5, 6).astype(dtype)
    array = hr.asarray(data)
    views = [np.s_[...], np.s_[::-1, 1:4, ::-2], np.s_[2, :, 3], np.s_[:, :0], np.s_[1, 2, 3, ...]]
    for view, expected in [(array.T, data.T), *((array[key], data[key]) for key in views)]:
        with hr.share(view) as token:
            strides, values = peer("(a := t.open()).strides, a.to_numpy()", t=token)
        assert strides == view.strides
        np.testing.assert_array_equal(values, expected, strict=True)


def test_both_sides_see_each_other_s_writes_and_neighbours_stay(peer, device):
    whole = hr.zeros(300, "f4")
    token = hr.share(whole[100:200])
    peer("a = t.open(); a.fill(7); a.device.synchronize()", t=token)
    assert whole.to_numpy().tolist() == [0] * 100 + [7] * 100 + [0] * 100
    kernel("add")(2, 256, (whole, 1.0, 300))
    device.synchronize()
    assert peer("a.to_numpy().tolist()") == [8] * 100


def test_a_read_only_array_stays_so(running_peer, host):
    with allocating_from(hr.mr.PoolMemoryResource()):
        view = np.from_dlpack(hr.zeros(4, "f4")).view()
    view.flags.writeable = False
    token = hr.share(hr.from_dlpack(view))
    assert running_peer("t.open().read_only", t=token)


def test_an_array_over_many_extents_opens_without_new_memory(peer):
    # A pool that has grown by small steps has more extents than one packet has descriptors.
    steps = [hr.Buffer(2 * MIB) for _ in range(40)]
    del steps
    array = hr.empty((80, MIB), "u1")
    array[:, -1].copy_from(np.arange(80, dtype="u1"))
    token = hr.share(array)
    peer("files = len(os.listdir('/proc/self/fd'))")
    reserved = peer("hr.Device(name).memory_stats().reserved_bytes", name=array.device.name)
    peer("a = t.open()", t=token)
    assert peer("a.device.memory_stats().reserved_bytes") == reserved
    if array.device.backend != "cuda":  # Its driver opens files of its own.
        assert peer("len(os.listdir('/proc/self/fd')) - files") == 1
    assert peer("a[:, -1].to_numpy().tolist()") == list(range(80))


def test_many_openings_share_one_mapping_and_one_connection(peer):
    array = hr.asarray(np.arange(1500))
    tokens = [hr.share(array[i:]) for i in range(1500)]
    peer("first = ts[0].open(); files = len(os.listdir('/proc/self/fd'))", ts=tokens)
    peer("rest = [t.open() for t in ts]")
    assert peer("[a.ptr - first.ptr for a in rest]") == list(range(0, 12000, 8))
    assert peer("len(os.listdir('/proc/self/fd')) - files") == 0


def test_every_release_arrives_though_another_opening_stays(peer):
    kept = hr.share(hr.zeros(256, "u1"))
    tokens = [hr.share(hr.Buffer(256)) for _ in range(2000)]
    peer("kept = k.open(); rest = [t.open() for t in ts]", k=kept, ts=tokens)
    del tokens
    assert live_bytes() == 2001 * 256
    peer("del rest")
    eventually(lambda: live_bytes() == 256)


def test_threads_open_at_once(peer):
    tokens = [hr.share(hr.full(100, i, "i4")) for i in range(32)]
    code = """
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(8) as threads:
        seen = list(threads.map(lambda t: t.open()[99].item(), ts * 4))
    """
    peer(code, ts=tokens)
    assert peer("seen") == list(range(32)) * 4


@pytest.mark.parametrize("nbytes", [100, 3 * MIB + 1])
@pytest.mark.parametrize(
    "make",
    [hr.mr.DirectMemoryResource, lambda: hr.mr.PoolMemoryResource(backing="slab")],
    ids=["direct", "slab"],
)
def test_memory_outside_the_default_pool_is_shared_too(peer, device, make, nbytes):
    with allocating_from(make()):
        arrays = [hr.asarray(pattern(nbytes, seed)) for seed in range(2)]
        token = hr.share(arrays[1][3:])
        peer("a, b = t.open(), t.open()", t=token)
        assert peer("a.ptr == b.ptr")
        del arrays, token
        assert live_bytes() == nbytes
        np.testing.assert_array_equal(peer("a.to_numpy()"), pattern(nbytes, 1)[3:])
        peer.forget(device)
        eventually(lambda: live_bytes() == 0)


def test_a_block_is_not_reused_while_an_importer_holds_it(peer):
    token = hr.share(hr.full(MIB, 1, "u1"))
    peer("a = t.open()[10:]", t=token)
    token.close()
    others = [hr.full(MIB, 2, "u1") for _ in range(4)]
    others[-1].device.synchronize()
    assert peer("set(a.to_numpy().tolist())") == {1}
    assert live_bytes() == 5 * MIB
    peer("del a")
    eventually(lambda: live_bytes() == 4 * MIB)


def test_tokens_that_were_never_opened_leave_nothing(peer, device):
    for _ in range(200):
        hr.share(hr.Buffer(MIB))
    assert live_bytes() == 0
    assert device.memory_stats().reserved_bytes <= 4 * MIB


def test_opening_waits_for_earlier_work_and_holds_up_nothing_else(peer, stall):
    stream, array, other = hr.Stream(), hr.zeros(1000, "f4"), hr.full(4, 5, "f4")
    array.fill(1, stream=stream)
    array.device.synchronize()
    stalled = stall(stream, 60)
    array.fill(2, stream=stream)
    token, ready = hr.share(array), hr.share(other)
    with pytest.raises(hr.ShareError, match=r"time ran out.*has not finished"):
        peer("t.open(timeout=0.05)", t=token)
    peer("import threading; seen = []")
    peer("(w := threading.Thread(target=lambda: seen.append(t.open()[-1].item()))).start()")
    assert peer("r.open()[0].item(), seen", r=ready) == (5, [])
    stalled.release()
    assert peer("w.join() or seen") == [2]


def test_opening_does_not_wait_for_later_work(peer, stall):
    stream, array = hr.Stream(), hr.zeros(10, "f4")
    array.fill(3, stream=stream)
    token = hr.share(array)
    stalled = stall(stream, 60)
    assert peer("t.open().shape", t=token) == (10,)
    stalled.release()


def test_sharing_submits_a_pending_batch(peer):
    array = hr.zeros(10, "f4")
    with hr.Stream().batch():
        kernel("add")(1, 32, (array, 4.0, 10))
        token = hr.share(array)
        assert peer("t.open()[9].item()", t=token) == 4


def test_sharing_inside_a_capture_is_refused(device):
    array = hr.zeros(1, "f4")
    with hr.Stream().capture(), pytest.raises(hr.Error, match="Sharing"):
        hr.share(array)


def test_the_exporter_answers_while_its_python_is_busy(peer):
    token, done = hr.share(hr.full(1, 6, "i4")), threading.Event()
    threading.Thread(target=lambda: all(not done.is_set() for _ in iter(int, 1))).start()
    try:
        assert peer("t.open().item()", t=token) == 6
    finally:
        done.set()


def test_opening_in_the_exporter_gives_the_same_memory(device):
    array = hr.asarray(np.arange(6).reshape(2, 3)).T
    token = hr.share(array)
    for same in (token, pickle.loads(pickle.dumps(token)), hr.ShareToken.from_bytes(bytes(token))):
        opened = same.open()
        assert (opened.ptr, opened.strides, same) == (array.ptr, array.strides, token)


def test_only_the_first_token_keeps_the_offer(device):
    token = hr.share(hr.Buffer(10))
    duplicate = copy.copy(token)
    copy.deepcopy(token)
    assert not token.closed
    assert (duplicate.open().nbytes, duplicate.kind, duplicate.nbytes) == (10, "Buffer", 10)
    assert f"a Buffer of 10 bytes on {device}" in repr(token)
    del token
    assert duplicate.closed
    with pytest.raises(hr.ShareError, match="must keep the token"):
        duplicate.open()


def test_closing_in_an_importer_leaves_the_offer(peer):
    token = hr.share(hr.Buffer(10))
    with pytest.raises(hr.ShareError, match="token is closed"):
        peer("t.close(); t.open()", t=token)
    assert peer("t.open().nbytes", t=token) == 10


class TestArrow:
    @pytest.fixture
    def pa(self):
        return pytest.importorskip("pyarrow")

    @pytest.fixture
    def table(self, pa):
        columns = {
            "number": pa.array([1, None, 3, 4] * 5),
            "text": pa.array(["a", None, "", "a longer one than a view holds"] * 5),
            "view": pa.array(["a", None, "", "a longer one than a view holds"] * 5, "string_view"),
            "list": pa.array([[1], None, [], [2, None]] * 5),
            "struct": pa.array([{"x": True}, None, {"x": None}, {"x": False}] * 5),
            "dictionary": pa.array(["p", "q", None, "p"] * 5).dictionary_encode(),
            "null": pa.nulls(20),
        }
        batch = pa.record_batch(columns, metadata={"origin": "test"})
        return pa.Table.from_batches([batch, batch.slice(7, 9), batch.slice(0, 0)])

    def test_each_kind_opens_as_itself(self, peer, table):
        on_device = hr.arrow.to_device(table)
        batch = on_device.batches[1]
        nothing = hr.arrow.to_device(table.schema.empty_table())
        for shared in (on_device, nothing, batch, *batch.columns):
            with hr.share(shared) as token:
                kind, seen = peer("type(o := t.open()).__name__, o.to_pyarrow()", t=token)
            assert kind == token.kind == type(shared).__name__
            assert seen.equals(shared.to_pyarrow())
        token = hr.share(on_device)
        assert peer("t.open().to_pyarrow()", t=token).equals(table, check_metadata=True)

    def test_a_layout_of_many_packets_arrives_whole(self, peer, pa):
        wide = pa.table({f"column {i} {'x' * 100}": [i, None] for i in range(1500)})
        token = hr.share(hr.arrow.to_device(wide))
        assert peer("t.open().to_pyarrow()", t=token).equals(wide)

    def test_one_column_s_values_outlive_the_table_and_its_token(self, peer, table):
        token = hr.share(hr.arrow.to_device(table))
        peer("values = t.open().batches[0]['number'].values", t=token)
        del token
        hr.full(1 << 16, 255, "u1").device.synchronize()
        assert peer("values.to_numpy()[2:4].tolist()") == [3, 4]
        peer("del values")
        eventually(lambda: live_bytes() == 0)
