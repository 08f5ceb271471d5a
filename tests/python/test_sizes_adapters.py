"""getsizeof with the objects of PyTorch, CuPy, JAX, RMM and cuda.core."""

import importlib.util
from types import SimpleNamespace

import numpy as np
import pytest

import headrace as hr


def figures(*objects):
    size = hr.getsizeof_all(objects)
    return size.logical, size.span, size.allocated, size.exact


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def gpu_torch(torch, cuda):
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch is built without CUDA")
    return torch


@pytest.fixture(params=["cpu", "cuda"])
def place(request):
    request.getfixturevalue("torch" if request.param == "cpu" else "gpu_torch")
    return request.param


@pytest.fixture
def cupy(cuda):
    return pytest.importorskip("cupy")


def test_torch_views(torch, place):
    whole = torch.empty(1000, 1000, device=place, requires_grad=True)
    for view, logical, span in [
        (whole.T, 4_000_000, 4_000_000),
        (whole[100:200], 400_000, 400_000),
        (whole[:, 0], 4_000, 3_996_004),
        (whole[0].expand(7, 1000), 28_000, 4_000),
        (whole[:0], 0, 0),
        (whole[3, 4], 4, 4),
    ]:
        assert figures(view) == (logical, span, 4_000_000, True)
    size = hr.getsizeof_all([whole, whole[5], torch.ones(3, dtype=torch.bfloat16, device=place)])
    kind, device = ("host", (1, 0)) if place == "cpu" else ("device", (2, 0))
    assert (size.by_kind, size.by_device) == ({kind: 4_000_006}, {device: 4_000_006})


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_torch_tensors_made_of_parts(torch):
    dense = torch.eye(4)
    for tensor, logical in [
        (dense.to_sparse(), 8 * 8 + 16),
        (torch.sparse_coo_tensor([[0, 0]], [1.0, 2.0], (9,)), 2 * 8 + 8),
        (dense.to_sparse_csr(), 5 * 8 + 4 * 8 + 16),
        (dense.to_sparse_csc(), 5 * 8 + 4 * 8 + 16),
        (dense.to_sparse_bsr((2, 2)), 3 * 8 + 2 * 8 + 32),
        (dense.to_sparse_bsc((2, 2)), 3 * 8 + 2 * 8 + 32),
        (torch.nested.nested_tensor([dense[0], dense[1, :2]]), 24),
        (torch.nested.nested_tensor([dense[0], dense[1, :2]], layout=torch.jagged), 24 + 3 * 8),
    ]:
        size = hr.getsizeof(tensor)
        assert (size.logical, size.exact) == (logical, True), tensor.layout
        assert hr.getsizeof_all([tensor, tensor.detach()]).allocated == size.allocated >= logical


def test_torch_tensors_without_memory(torch):
    assert hr.getsizeof(torch.empty(10, 10, device="meta")) == hr.Footprint(400, 0, 0, {}, {}, True)
    assert figures(torch.empty(0), torch.empty(0)) == (0, 0, 0, True)
    freed = torch.ones(10)
    freed.untyped_storage().resize_(0)
    assert figures(freed) == (40, 0, 0, True)


def test_torch_and_headrace_count_shared_memory_once(torch, place):
    tensor = torch.zeros(1000, device=place)
    assert figures(hr.from_dlpack(tensor[10:20])) == (40, 40, 40, False)
    assert figures(hr.from_dlpack(tensor[10:20]), tensor) == (4040, 4040, 4000, True)
    ours = hr.zeros(1000, "f4", device="host" if place == "cpu" else "cuda")
    assert figures(torch.from_dlpack(ours[10:20])) == (40, 40, 4000, True)
    assert figures(torch.from_dlpack(ours[10:20]), ours) == (4040, 4040, 4000, True)


def test_torch_and_numpy_count_shared_memory_once(torch):
    owner = np.zeros(1000, "u1")
    assert figures(torch.from_numpy(owner[:100])[:10]) == (10, 10, 100, False)
    assert figures(torch.from_numpy(owner[:100]), owner) == (1100, 1100, 1000, True)
    tensor = torch.zeros(1000)
    assert figures(tensor[:10].numpy())[:3] == (40, 40, 4000)
    assert figures(tensor[:10].numpy(), tensor)[:3] == (4040, 4040, 4000)


def test_pinned_memory_is_pinned_whoever_sees_it(gpu_torch):
    tensor = gpu_torch.zeros(1000).pin_memory()
    expected = hr.Footprint(40, 40, 4000, {"pinned": 4000}, {(3, 0): 4000}, True)
    assert hr.getsizeof(tensor[:10]) == hr.getsizeof(tensor[:10].numpy()) == expected
    assert hr.getsizeof(np.from_dlpack(hr.zeros(1000, "f4", memory="pinned")[:10])) == expected


def test_measuring_does_not_wait_for_torch(gpu_torch, stall):
    stream = hr.Stream()
    with gpu_torch.cuda.stream(gpu_torch.cuda.ExternalStream(stream.ptr)):
        tensor = gpu_torch.zeros(1000, device="cuda").add_(1)
        view = hr.asarray(tensor)
        held = stall(stream)
        tensor.add_(1)
        assert figures(tensor, view) == (8000, 8000, 4000, True)
    assert not stream.done
    held.release()


def test_cupy_s_own_memory(cupy):
    # CuPy's pool rounds a block up to 512 bytes.
    with cupy.cuda.using_allocator(cupy.cuda.MemoryPool().malloc):
        whole = cupy.empty((10, 100), "f4")
    assert hr.getsizeof(whole) == hr.Footprint(
        4000, 4000, 4096, {"device": 4096}, {(2, 0): 4096}, True
    )
    assert figures(whole[::-1, 0]) == (40, 3604, 4096, True)
    assert figures(cupy.broadcast_to(whole[0], (3, 100))) == (1200, 400, 4096, True)
    assert figures(whole.data + 96) == (4000, 4000, 4096, True)
    assert figures(whole, hr.asarray(whole[2:4])) == (4800, 4800, 4096, True)
    assert figures(cupy.empty(0)) == (0, 0, 0, True)
    for allocator in (
        cupy.cuda.malloc_managed,
        cupy.cuda.MemoryPool(cupy.cuda.malloc_managed).malloc,
    ):
        with cupy.cuda.using_allocator(allocator):
            assert hr.getsizeof(cupy.empty(1024, "u1")).by_kind == {"managed": 1024}
    pinned = np.frombuffer(cupy.cuda.alloc_pinned_memory(1024), "u1", 10)
    assert hr.getsizeof(pinned).by_kind == {"pinned": 1024}


def test_cupy_s_borrowed_memory(cupy):
    ours = hr.zeros(1000, "f4")
    for take in (cupy.asarray, cupy.from_dlpack):
        assert figures(take(ours[10:20])) == (40, 40, 4000, True)
    block = cupy.cuda.MemoryPointer(cupy.cuda.Memory(1000), 0)

    def unowned(owner):
        memory = cupy.cuda.UnownedMemory(block.ptr + 100, 50, owner)
        return cupy.ndarray(50, "u1", cupy.cuda.MemoryPointer(memory, 0))

    assert figures(unowned(None)) == (50, 50, 50, False)
    assert figures(unowned(block)) == (50, 50, 1000, True)
    assert figures(unowned(None), block) == (1050, 1050, 1000, True)


def test_the_driver_names_the_kind_behind_an_interface(cuda):
    ours = hr.zeros(1000, "f4", memory="managed")
    described = SimpleNamespace(__cuda_array_interface__=ours[10:20].__cuda_array_interface__)
    assert hr.getsizeof(described) == hr.Footprint(
        40, 40, 4000, {"managed": 4000}, {(13, 0): 4000}, True
    )


def test_rmm_s_buffer_counts_its_capacity(cuda):
    buffer = pytest.importorskip("rmm").DeviceBuffer(size=1000)
    buffer.resize(100)
    assert hr.getsizeof(buffer) == hr.Footprint(
        100, 100, 1000, {"device": 1000}, {(2, 0): 1000}, True
    )
    assert figures(buffer, hr.asarray(buffer)) == (200, 200, 1000, True)


def test_cuda_core_s_buffers(cuda):
    core = pytest.importorskip("cuda.core")
    device = core.Device(0)
    device.set_current()
    buffer = device.allocate(1000, stream=device.default_stream)
    assert hr.getsizeof(buffer) == hr.Footprint(
        1000, 1000, 1000, {"device": 1000}, {(2, 0): 1000}, True
    )
    part = int(buffer.handle) + 100
    assert figures(core.Buffer.from_handle(part, 50)) == (50, 50, 50, False)
    assert figures(core.Buffer.from_handle(part, 50, owner=buffer)) == (50, 50, 1000, True)
    buffer.close()
    assert figures(buffer) == (0, 0, 0, True)


@pytest.fixture
def run_jax(run_python):
    if importlib.util.find_spec("jax") is None:
        pytest.skip("JAX is not installed")
    start = """
        import jax, jax.numpy as jnp, numpy as np, headrace as hr
        def figures(*objects):
            size = hr.getsizeof_all(objects)
            return size.logical, size.span, size.allocated, size.exact
    """
    return lambda script, **variables: run_python(
        start + script, XLA_PYTHON_CLIENT_PREALLOCATE="false", **variables
    )


def test_jax_on_the_cpu(run_jax):
    run_jax(
        """
        x = jnp.ones((4, 100)).block_until_ready()
        expected = hr.Footprint(1600, 1600, 1600, {"host": 1600}, {(1, 0): 1600}, True)
        assert hr.getsizeof(x) == expected
        assert figures(x, hr.from_dlpack(x), np.asarray(x)) == (4800, 4800, 1600, True)

        mesh = jax.sharding.Mesh(np.array(jax.devices()), "i")
        for axes, held in [(("i",), 1600), ((), 3200)]:
            sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*axes))
            spread = (jax.device_put(x, sharding) + 1).block_until_ready()
            assert figures(spread) == (held, held, held, True)
            assert figures(spread, spread.addressable_shards[1].data)[2] == held

        assert figures(jax.random.split(jax.random.key(0), 3)) == (24, 24, 24, True)
        assert figures(jnp.ones(0)) == (0, 0, 0, True)
        traced = []
        jax.eval_shape(lambda y: traced.append(figures(y)), x)
        assert traced == [(1600, 0, 0, True)]
        spread.delete()
        assert figures(spread) == (0, 0, 0, True)
        """,
        JAX_PLATFORMS="cpu",
        JAX_NUM_CPU_DEVICES=2,
    )


def test_jax_on_the_gpu(cuda, run_jax):
    result = run_jax("""
        if jax.default_backend() != "gpu":
            raise SystemExit(print("no GPU"))
        x = jnp.ones((4, 64)).block_until_ready()
        expected = hr.Footprint(1024, 1024, 1024, {"device": 1024}, {(2, 0): 1024}, True)
        assert hr.getsizeof(x) == expected
        assert figures(x, hr.asarray(x)) == (2048, 2048, 1024, True)
        pinned = jax.device_put(x, x.sharding.with_memory_kind("pinned_host")).block_until_ready()
        assert hr.getsizeof(pinned).by_kind == {"pinned": 1024}
        pending = x + 1
        assert hr.getsizeof_all([pending, pending]).by_device == {(2, 0): 1024}
    """)
    if result.stdout == "no GPU\n":
        pytest.skip("this JAX is built without CUDA")


def test_cupy_on_our_pool_knows_its_block(cupy, run_python):
    run_python("""
        import cupy, headrace as hr
        from headrace.integrations.cupy import use_allocator
        use_allocator()
        size = hr.getsizeof(cupy.empty(1024, "u1")[:10])
        assert size == hr.Footprint(10, 10, 1024, {"device": 1024}, {(2, 0): 1024}, True), size
    """)
