"""The allocator hooks. Each changes its process for good, so each test runs in a new one."""

import textwrap
from importlib.util import find_spec

import pytest

PRELUDE = """
import gc, numpy as np, pytest, headrace as hr
MIB = 1 << 20
gpu = hr.Device("cuda:0")
def live():
    gc.collect()
    gpu.synchronize()
    return gpu.memory_stats().live_bytes
"""


@pytest.fixture
def run_with(cuda, run_python):
    """Runs a script that needs some libraries, and returns what it printed."""

    def run(libraries, *scripts):
        for library in libraries.split():
            if find_spec(library) is None:
                pytest.skip(f"{library} is not installed")
        result = run_python("".join(map(textwrap.dedent, (PRELUDE, *scripts))))
        assert not any(word in result.stderr for word in ("leaked", "Traceback")), result.stderr
        return result.stdout

    return run


def test_the_hooks_import_no_library_until_used(run_python):
    result = run_python(
        """
        import sys, headrace as hr
        names = "torch", "cupy", "numba", "rmm"
        print(all(callable(getattr(hr.integrations, name).use_allocator) for name in names))
        hr.mr.PoolMemoryResource
        print([name for name in (*names, "numpy") if name in sys.modules])
        """
    )
    assert result.stdout == "True\n[]\n"


@pytest.mark.parametrize("library", ["torch", "cupy", "numba", "rmm"])
def test_a_missing_library_is_named(run_python, library):
    result = run_python(
        f"""
        import sys, headrace as hr
        sys.modules["{library}"] = None
        hr.integrations.{library}.use_allocator()
        """,
        check=False,
    )
    assert f"ImportError: This allocator hook needs {library}" in result.stderr


def test_a_missing_gpu_is_named(run_python):
    result = run_python(
        """
        import sys, types, headrace as hr
        sys.modules["cupy"] = types.ModuleType("cupy")
        hr.integrations.cupy.use_allocator()
        """,
        check=False,
        CUDA_VISIBLE_DEVICES="",
    )
    assert "UnsupportedError: Headrace can lend cupy only the memory of a CUDA" in result.stderr


TORCH = """
import torch
hr.integrations.torch.use_allocator()
"""

TRAINING = """
import torch
torch.backends.cudnn.deterministic = True
torch.manual_seed(0)
nn = torch.nn
model = nn.Sequential(
    nn.Conv2d(3, 32, 3), nn.ReLU(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(32 * 15 * 15, 10)
).cuda()
optimizer = torch.optim.Adam(model.parameters())
x, y = torch.randn(256, 3, 32, 32, device="cuda"), torch.randn(256, 10, device="cuda")
for step in range(5):
    optimizer.zero_grad()
    loss = (model(x) - y).square().mean()
    loss.backward()
    optimizer.step()
    print(loss.item())
"""


def test_pytorch_trains_as_on_its_own_allocator(run_with):
    theirs = run_with("torch", TRAINING)
    ours = run_with("torch", TORCH, TRAINING, "assert gpu.memory_stats().peak_bytes > 60 * MIB")
    losses = [float(line) for line in theirs.split()]
    assert [float(line) for line in ours.split()] == pytest.approx(losses, rel=1e-5)
    assert len(losses) == 5


def test_pytorch_runs_out_recovers_and_empties_its_cache(run_with):
    run_with(
        "torch",
        TORCH,
        """
        hr.reinitialize(maximum_pool_size="256MiB", devices=0)
        held = torch.ones(200 * MIB, dtype=torch.uint8, device="cuda")
        assert live() == 200 * MIB
        with pytest.raises(torch.OutOfMemoryError, match="CUDA out of memory.*cap of 256.00 MiB"):
            torch.ones(100 * MIB, dtype=torch.uint8, device="cuda")
        del held
        assert torch.full((250 * MIB,), 2, dtype=torch.uint8, device="cuda")[-1].item() == 2
        assert torch.empty(0, device="cuda").data_ptr() == 0
        torch.cuda.empty_cache()
        assert gpu.memory_stats().reserved_bytes == 0
        """,
    )


@pytest.mark.parametrize("cap", [None, "8MiB"])
def test_pytorch_s_record_stream_protects_a_slow_reader(run_with, cap):
    run_with(
        "torch",
        TORCH,
        f"""
        hr.reinitialize(maximum_pool_size={cap!r}, devices=0)
        side, out = torch.cuda.Stream(), torch.zeros(MIB, device="cuda")
        for value in range(1, 4):
            x = torch.full((MIB,), float(value), device="cuda")
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                torch.cuda._sleep(100_000_000)
                out.copy_(x)
            x.record_stream(side)
            del x
            torch.full((MIB,), -1.0, device="cuda")
            torch.cuda.synchronize()
            assert (out.cpu() == value).all()
        """,
    )


def test_what_pytorch_frees_reaches_headrace_only_behind_its_work(run_with):
    run_with(
        "torch",
        TORCH,
        """
        hr.reinitialize(maximum_pool_size="8MiB", devices=0)
        out, ours = torch.zeros(MIB, device="cuda"), hr.Stream()
        for stream in (torch.cuda.default_stream(), torch.cuda.Stream()) * 2:
            with torch.cuda.stream(stream):
                x = torch.full((MIB,), 5.0, device="cuda")
                torch.cuda._sleep(100_000_000)
                out.copy_(x)
                del x
            hr.full(MIB, -1, "float32", stream=ours)
            torch.cuda.synchronize()
            assert (out.cpu() == 5).all()
        """,
    )


def test_a_pytorch_graph_keeps_its_memory_until_it_is_dropped(run_with):
    run_with(
        "torch",
        TORCH,
        """
        x = torch.ones(MIB, device="cuda")
        baseline = live()
        graph, constant = torch.cuda.CUDAGraph(), torch.full((MIB,), 2.0, device="cuda")
        with torch.cuda.graph(graph):
            y = x * constant
            del constant
            for _ in range(50):
                y = y + 1
        assert live() <= baseline + 13 * MIB, "temporaries are used again within the graph"
        canaries = [torch.full((MIB,), 7.0, device="cuda") for _ in range(8)]
        ours = [hr.full(MIB, 7, "float32") for _ in range(8)]
        for step in range(100):
            x.fill_(step)
            graph.replay()
        assert (y == 2 * 99 + 50).all()
        assert all((each == 7).all() for each in canaries)
        assert all((each.to_numpy() == 7).all() for each in ours)
        del graph, y, canaries, ours
        assert live() - baseline < 4096
        """,
    )


def test_pytorch_captures_a_whole_training_step(run_with):
    script = """
        import torch
        torch.manual_seed(0)
        nn = torch.nn
        model = nn.Sequential(nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 8)).cuda()
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        x = torch.randn(1024, 512, device="cuda")
        def step():
            optimizer.zero_grad()
            loss = model(x).square().mean()
            loss.backward()
            optimizer.step()
            return loss.detach()
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            step()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            loss = step()
        for _ in range(4):
            torch.full((8 * MIB,), float("nan"), device="cuda")
            graph.replay()
            print(loss.item())
        """
    theirs = [float(line) for line in run_with("torch", script).split()]
    ours = [float(line) for line in run_with("torch", TORCH, script).split()]
    assert ours == pytest.approx(theirs, rel=1e-5)
    assert theirs[3] < theirs[0]


def test_a_pytorch_mem_pool_keeps_statistics_and_graphs(run_with):
    run_with(
        "torch",
        """
        import torch
        torch.zeros(1, device="cuda")
        with pytest.raises(hr.Error, match="already used CUDA.*mem_pool"):
            hr.integrations.torch.use_allocator()
        hr.reinitialize(maximum_pool_size="256MiB", devices=0)
        pool = hr.integrations.torch.mem_pool()
        with torch.cuda.use_mem_pool(pool):
            x = torch.ones(16 * MIB, device="cuda")
            with pytest.raises(torch.OutOfMemoryError):
                torch.ones(64 * MIB, device="cuda")
        assert live() == 64 * MIB <= torch.cuda.memory_allocated()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=pool.id):
            y = x * 3
        assert live() >= 128 * MIB
        graph.replay()
        assert (y == 3).all()
        del x, y, graph, pool
        gc.collect()
        torch.cuda.empty_cache()
        assert live() == 0
        """,
    )


CUPY = """
import cupy
hr.integrations.cupy.use_allocator()
"""


def test_cupy_computes_on_the_pool(run_with):
    run_with(
        "cupy",
        CUPY,
        """
        data = np.random.default_rng(0).random(MIB)
        x = cupy.asarray(data)
        assert live() == 8 * MIB
        assert np.array_equal(cupy.sort(x * 2).get(), np.sort(data * 2))
        assert cupy.empty(0).size == cupy.get_default_memory_pool().total_bytes() == 0
        with pytest.raises(MemoryError, match="more than the whole device"):
            cupy.empty(1 << 40)
        with cupy.cuda.Stream(non_blocking=True):
            y = cupy.arange(1000) + 1
            assert int(y.sum()) == 500500
        with cupy.cuda.Stream.ptds:
            assert int((y * 2).sum()) == 1001000
        del x, y
        assert live() == 0
        left_for_exit = cupy.ones(10)
        """,
    )


@pytest.mark.parametrize("non_blocking", [True, False])
def test_a_cupy_graph_keeps_its_memory_until_released(run_with, non_blocking):
    run_with(
        "cupy",
        CUPY,
        f"""
        x, out = cupy.ones(16 * MIB, "float32"), cupy.zeros(16 * MIB, "float32")
        cupy.add(x * 2, 1, out=out)
        stream = cupy.cuda.Stream(non_blocking={non_blocking})
        baseline = live()
        constant = cupy.full(16 * MIB, 3, "float32")
        cupy.add(x * constant, 1, out=out)
        cupy.cuda.Device().synchronize()
        with stream:
            stream.begin_capture()
            cupy.add(x * constant * 2, 1, out=out)
            del constant
            graph = stream.end_capture()
            canaries = [cupy.full(16 * MIB, 9, "float32") for _ in range(4)]
            for _ in range(10):
                graph.launch()
            assert bool((out == 7).all()) and all(bool((each == 9).all()) for each in canaries)
        del canaries, graph
        assert live() == baseline + 3 * 64 * MIB
        hr.integrations.release_captured_memory()
        assert live() == baseline
        """,
    )


def test_numba_computes_on_the_pool(run_with):
    run_with(
        "numba_cuda",
        """
        np.row_stack = np.vstack  # numba-cuda still needs it.
        from numba import cuda
        hr.integrations.numba.use_allocator()
        @cuda.jit
        def double(x):
            i = cuda.grid(1)
            if i < x.size:
                x[i] *= 2
        data, stream = np.arange(MIB, dtype="float32"), cuda.stream()
        x = cuda.to_device(data, stream=stream)
        double[MIB // 256, 256, stream](x)
        assert np.array_equal(x.copy_to_host(), 2 * data)
        assert live() == 4 * MIB
        assert cuda.current_context().get_memory_info().total == gpu.memory_info()[1]
        assert cuda.device_array(0).size == 0
        with pytest.raises(hr.UnsupportedError, match="backing='slab'"):
            x.get_ipc_handle()
        del x
        assert live() == 0
        hr.reinitialize(maximum_pool_size="64MiB", devices=0, backing="slab")
        for _ in range(5):
            cuda.device_array(48 * MIB, "uint8")
            gc.collect()
        left_for_exit = cuda.to_device(data)
        left_for_exit.get_ipc_handle()
        """,
    )


def test_numba_s_hook_says_when_it_is_too_late(run_with):
    run_with(
        "numba_cuda",
        """
        np.row_stack = np.vstack  # numba-cuda still needs it.
        from numba import cuda
        cuda.device_array(1)
        with pytest.raises(hr.Error, match="before Numba first uses CUDA"):
            hr.integrations.numba.use_allocator()
        """,
    )


def test_rmm_allocates_from_the_pool(run_with):
    run_with(
        "rmm",
        """
        import rmm
        from rmm.pylibrmm.stream import Stream
        hr.integrations.rmm.use_allocator()
        hr.reinitialize(maximum_pool_size="64MiB", devices=0)
        first = rmm.DeviceBuffer.to_device(b"headrace")
        second = rmm.DeviceBuffer(size=32 * MIB, stream=Stream())
        assert (first.tobytes(), live()) == (b"headrace", 32 * MIB + 8)
        with pytest.raises(MemoryError, match="cap of 64.00 MiB"):
            rmm.DeviceBuffer(size=40 * MIB)
        del second
        assert rmm.DeviceBuffer(size=40 * MIB).size == 40 * MIB
        assert live() == 8
        """,
    )


def test_rmm_s_memory_stays_with_a_graph(run_with):
    run_with(
        "rmm cupy",
        """
        import cupy, rmm
        from rmm.allocators.cupy import rmm_cupy_allocator
        hr.integrations.rmm.use_allocator()
        cupy.cuda.set_allocator(rmm_cupy_allocator)
        with cupy.cuda.Stream(non_blocking=True) as stream:
            x = cupy.ones(MIB, "float32")
            out = x * 2 + 1
            stream.begin_capture()
            cupy.add(x * 4, 1, out=out)
            graph = stream.end_capture()
            canary = cupy.full(MIB, 9, "float32")
            graph.launch()
            assert bool((out == 5).all()) and bool((canary == 9).all())
        assert live() == 16 * MIB
        """,
    )


def test_three_libraries_share_one_cap(run_with):
    run_with(
        "torch cupy",
        TORCH,
        CUPY,
        """
        hr.reinitialize(maximum_pool_size="256MiB", devices=0)
        for _ in range(3):
            assert torch.ones(200 * MIB, dtype=torch.uint8, device="cuda")[-1].item() == 1
            assert int(cupy.full(200 * MIB, 2, "uint8")[-1]) == 2
            assert hr.full(200 * MIB, 3, "uint8")[-1].item() == 3
        assert gpu.memory_resource.peak_pool_size() <= 210 * MIB
        """,
    )
