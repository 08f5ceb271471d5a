import time

import pytest
from kernels import kernel
from numpy.testing import assert_array_equal

import headrace as hr

torch = pytest.importorskip("torch")


@pytest.fixture
def gpu(cuda):
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    for name in ("slow_copy", "add", "copy"):
        kernel(name)
    return cuda


def test_cpu_tensors_are_host_data(device):
    x, y = torch.arange(4.0), torch.ones(4, requires_grad=True)
    kernel("saxpy")(1, 4, (2, x, y, 4))
    assert y.tolist() == [1, 3, 5, 7]
    array = hr.asarray(x.reshape(2, 2).T)
    x.zero_()
    assert array.device == device
    assert_array_equal(array.to_numpy(), [[0, 2], [1, 3]])
    assert hr.asarray(y, "int16").to_numpy().tolist() == [1, 3, 5, 7]
    assert hr.zeros(1, torch.float16).dtype == "float16"


def test_lazy_views_are_refused(host):
    conjugate = torch.tensor([1 + 2j, 3 + 4j]).conj()
    for tensor in (conjugate, conjugate.imag, conjugate.imag[0]):
        with pytest.raises(ValueError, match="resolve_conj"):
            hr.asarray(tensor)


def test_a_view_holds_the_storage_not_just_the_tensor(host):
    tensor = torch.full((1 << 18,), 3.0)
    view = hr.from_dlpack(tensor)
    tensor.data = torch.zeros(1)
    churn = [torch.zeros(1 << 18) for _ in range(4)]
    assert (view.to_numpy() == 3).all()
    assert not any(each.any() for each in churn)


def test_launches_on_gpu_tensors_are_checked(gpu):
    x, y = torch.arange(4.0, device="cuda"), torch.ones(4, device="cuda")
    kernel("saxpy")(1, 4, (2, x, y, 4))
    kernel("add")(1, 1, (y[:0], 1, 0))
    assert y.tolist() == [1, 3, 5, 7]
    with pytest.raises(TypeError, match="argument 2 is a float64 array"):
        kernel("saxpy")(1, 4, (2, x.double(), y, 4))
    with pytest.raises(ValueError, match="transposed"):
        kernel("saxpy")(1, 4, (2, x.reshape(2, 2).T, y, 4))
    kernel("add")(1, 1, (y.data_ptr(), 10, 1))
    assert y[0].item() == 11


def test_views_both_ways(gpu):
    tensor = torch.zeros((2, 3), dtype=torch.bfloat16, device="cuda")
    view = hr.asarray(tensor.T)
    assert (view.ptr, view.strides, view.device) == (tensor.data_ptr(), (2, 6), gpu)
    view[1].fill(2)
    assert tensor.tolist() == [[0, 2, 0]] * 2
    array = hr.full((2, 3), 5, "int32")
    for shared in (torch.from_dlpack(array), torch.as_tensor(array, device="cuda")):
        assert (shared.data_ptr(), shared.sum().item()) == (array.ptr, 30)


@pytest.mark.parametrize("own_stream", [False, True])
@pytest.mark.parametrize("side_stream", [False, True])
@pytest.mark.parametrize("wrap", [lambda t: t, hr.asarray], ids=["direct", "viewed"])
def test_a_launch_takes_its_place_in_pytorch_s_stream(gpu, own_stream, side_stream, wrap):
    stream = hr.Stream() if own_stream else None
    with torch.cuda.stream(torch.cuda.Stream() if side_stream else None):
        x, y = torch.zeros(8, device="cuda"), torch.zeros(8, device="cuda")
        for _ in range(2):  # The first round also loads PyTorch's kernels, which waits.
            arguments = (wrap(x), wrap(y), 8)
            torch.cuda._sleep(20_000_000)
            x += 1
            kernel("slow_copy")(1, 1, arguments, stream=stream)
            total = y.sum().item()
        assert total == 16


def test_pytorch_reads_the_old_values_of_a_dropped_export(gpu):
    for side in (None, torch.cuda.Stream()):
        with hr.Stream(), torch.cuda.stream(side):
            tensor = torch.from_dlpack(hr.full(1024, 1, "f4"))
            assert tensor.sum().item() == 1024
            torch.cuda._sleep(50_000_000)
            total = tensor.sum()
            del tensor
            others = [hr.full(1024, 9, "f4") for _ in range(4)]
            assert (total.item(), others[0][0].item()) == (1024, 9)


def test_holding_temporaries_is_bounded(gpu):
    stream, out = hr.Stream(), hr.zeros(1, "f4")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    for value in range(100):
        temporary = torch.full((16 << 20,), float(value), device="cuda")
        kernel("slow_copy")(1, 1, (temporary, out, 1), stream=stream)
    assert out.item() == 99
    assert torch.cuda.max_memory_allocated() - before <= 6 * (64 << 20)


def test_an_upload_from_pytorch_s_pinned_memory_takes_the_old_values(gpu):
    source, array, scratch = torch.ones(1024).pin_memory(), hr.zeros(1024, "f4"), hr.zeros(1, "f4")
    kernel("slow_copy")(1, 1, (array, scratch, 1))
    array.copy_from(source)
    source.zero_()
    assert (array.to_numpy() == 1).all()


def test_streams_both_ways(gpu):
    theirs, ours = torch.cuda.Stream(), hr.Stream()
    assert hr.Stream.from_external(theirs).ptr == theirs.cuda_stream
    assert hr.Stream.from_external(torch.cuda.ExternalStream(ours.ptr)) == ours
    assert hr.Stream.from_external(torch.cuda.default_stream()) == gpu.default_stream


def test_a_batch_never_holds_back_work_on_a_tensor(gpu):
    add, tensor, own = kernel("add"), torch.zeros(8, device="cuda"), hr.full(8, 1, "f4")
    for stream in (gpu.default_stream, hr.Stream()):
        tensor.zero_()
        with stream.batch():
            add(1, 8, (own, 0, 8))
            kernel("copy")(1, 8, (own, tensor, 8))
            assert tensor.sum().item() == 8


def test_a_tensor_and_its_slice_are_ordered_across_streams(gpu):
    tensor, ones = torch.zeros(8, device="cuda"), torch.ones(8, device="cuda")
    kernel("slow_copy")(1, 1, (ones, tensor, 8), stream=hr.Stream())
    kernel("add")(1, 4, (tensor[4:], 1, 4), stream=hr.Stream())
    assert tensor.tolist() == [1] * 4 + [2] * 4


def test_a_graph_keeps_its_tensors_and_follows_pytorch_s_stream(gpu):
    tensor, stream = torch.zeros(8, device="cuda"), hr.Stream()
    with stream.capture() as graph:
        kernel("slow_copy")(1, 1, (torch.full((8,), 3.0, device="cuda"), tensor, 8))
    churn = [torch.zeros(8, device="cuda") for _ in range(8)]
    assert tensor.sum().item() == 0
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.launch(stream)
        assert tensor.sum().item() == 24
    assert not any(each.any() for each in churn)


@pytest.mark.parametrize("ours", [False, True], ids=["their stream", "our stream"])
def test_launches_join_pytorch_s_capture(gpu, ours):
    add, copy, own_stream = kernel("add"), kernel("copy"), hr.Stream()
    stream = torch.cuda.ExternalStream(own_stream.ptr) if ours else torch.cuda.Stream()
    tensor, graph = torch.zeros(8, device="cuda"), torch.cuda.CUDAGraph()
    gpu.synchronize()
    before = gpu.memory_stats().live_bytes
    counter = hr.zeros(8, "f4", stream=hr.Stream())
    with torch.cuda.graph(graph, stream=stream):
        add(1, 8, (counter, 1, 8), stream=stream)
        scratch = hr.zeros(8, "f4", stream=stream)
        scratch.copy_from(counter, stream=stream)
        copy(1, 8, (scratch, tensor, 8))
        with pytest.raises(hr.Error, match="capture"):
            scratch.to_numpy(stream=stream)
        del counter, scratch
    canaries = [hr.full(8, 9, "f4") for _ in range(8)]
    assert tensor.sum().item() == 0
    for _ in range(3):
        graph.replay()
    assert tensor.tolist() == [3] * 8
    assert all((each.to_numpy() == 9).all() for each in canaries)

    del graph, canaries
    deadline = time.monotonic() + 10  # The driver lets go on a thread of its own.
    while gpu.memory_stats().live_bytes > before and time.monotonic() < deadline:
        gpu.synchronize()
    assert gpu.memory_stats().live_bytes <= before
