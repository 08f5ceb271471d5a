import gc
import json
import os
import subprocess
import sys
import threading
from itertools import pairwise

import numpy as np
import pytest
from kernels import blocks, kernel

import headrace as hr


@pytest.fixture
def path(tmp_path):
    """A trace sees the whole process, so what earlier tests left must be gone first."""
    gc.collect()
    for device in hr.devices():
        device.synchronize()
    return tmp_path / "trace é.json"


def events(path, **wanted):
    found = json.loads(path.read_text("utf-8"))["traceEvents"]
    return [each for each in found if wanted.items() <= each.items()]


def track_of(path, event):
    (row,) = events(path, name="thread_name", pid=event["pid"], tid=event["tid"])
    (group,) = events(path, name="process_name", pid=event["pid"])
    return group["args"]["name"], row["args"]["name"]


def end(event):
    return event["ts"] + event["dur"]


@pytest.mark.portable
def test_launches_and_copies_lie_in_order_on_their_stream(device, path):
    add = kernel("add")
    with hr.trace(path):
        x = hr.asarray(np.zeros(1000, "float32"))
        add(*blocks(1000), (x, 1, 1000))
        x.copy().fill(3)
        assert (x.to_numpy() == 1).all()
    spans = events(path, ph="X")
    assert [each["name"] for each in spans] == ["upload", "add", "copy", "fill", "download"]
    assert {track_of(path, each) for each in spans} == {(device.name, "default stream")}
    assert all(end(a) <= b["ts"] + 1e-6 for a, b in pairwise(spans))
    assert spans[1]["args"] == {"grid": [4, 1, 1], "block": [256, 1, 1], "shared_mem": 0}
    assert {each["args"]["bytes"] for each in spans if each["cat"] == "copy"} == {4000}


@pytest.mark.portable
def test_times_are_the_devices_and_inserted_waits_show(device, path, stall):
    first, second = hr.Stream(), hr.Stream()
    x, add = hr.zeros(4, "float32"), kernel("add")
    add(1, 4, (x, 1, 4))
    device.synchronize()
    with hr.trace(path):
        held = stall(first)
        add(1, 4, (x, 1, 4), stream=first)
        add(1, 4, (x, 1, 4), stream=second)
        held.release_soon()
    (callback,), (wait,) = events(path, name="callback"), events(path, cat="wait")
    one, two = sorted(events(path, name="add"), key=lambda each: each["ts"])
    assert one["ts"] >= 50_000, "the launch is shown when it was queued, not when it ran"
    assert callback["tid"] == one["tid"] != two["tid"] == wait["tid"]
    assert wait["args"]["for"] == track_of(path, one)[1]
    assert end(one) <= two["ts"] + 2


def test_no_work_shows_before_it_was_queued(any_device, path):
    """An allocation's counter is by the host's clock, and the fill after it by the device's."""
    for _ in range(20):
        with hr.trace(path):
            x = hr.empty(4, "int32")
            x.fill(1)
            y = hr.empty(4, "int32")
            y.fill(1)
        samples, fills = events(path, ph="C"), events(path, name="fill")
        assert len(samples) >= len(fills) == 2
        assert samples[-1]["ts"] <= fills[-1]["ts"]
        del x, y


def test_launches_of_batches_and_graphs_keep_their_names(device, path):
    source = "namespace n { template <class T> __global__ void step(T* x) { *x += 1; } }"
    stream, x = hr.Stream(), hr.zeros(1, "int32")
    step = hr.RawModule(code=source).get_function("n::step< int >")
    step(1, 1, (x,))
    with stream.capture() as graph:
        step(1, 1, (x,))
    with stream.batch():
        step(1, 1, (x,))
        with hr.trace(path):
            for _ in range(70):
                step(1, 1, (x,))
            del step
            graph.launch(stream)
    assert [each["name"] for each in events(path, cat="launch")] == ["n::step< int >"] * 71
    assert x.to_numpy()[0] == 73


def test_memory_counters_follow_the_devices_figures(any_device, path):
    older = hr.Buffer(1 << 20)
    before = any_device.memory_stats().live_bytes
    with hr.trace(path):
        newer = hr.Buffer(2 << 20)
        del older, newer
    samples = [each["args"] for each in events(path, ph="C", name="device memory")]
    assert [(each["live"] - before) >> 20 for each in samples] == [2, 1, -1]
    assert all(each["reserved"] >= each["live"] for each in samples)


def test_a_large_copy_shows_on_every_device(any_device, path):
    data = np.ones(8 << 20, "uint8")
    with hr.trace(path):
        hr.asarray(data).to_numpy()
    for name in ("upload", "download"):
        assert max(each["args"]["bytes"] for each in events(path, name=name)) == data.nbytes


@pytest.mark.portable
def test_threads_that_share_a_stream_lose_nothing_and_never_overlap(device, path):
    x, add = hr.zeros(1, "float32"), kernel("add")

    def work():
        for _ in range(1500):
            add(1, 1, (x, 1, 1))

    threads = [threading.Thread(target=work) for _ in range(3)]
    with hr.trace(path):
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert len(events(path, name="add")) == x.to_numpy()[0] == 4500
    spans = events(path, ph="X")
    assert all(end(a) <= b["ts"] + 1e-6 for a, b in pairwise(spans))


def test_a_stalled_stream_neither_hangs_the_trace_nor_grows_it(host, path, stall):
    stream, x = hr.Stream(), hr.zeros(1, "int32")
    host.synchronize()
    with hr.trace(path):
        held = stall(stream, 60)
        for _ in range(4200):
            x.fill(1, stream=stream)
        held.release()
    assert len(events(path, name="fill", ph="X")) == 4095
    assert len(events(path, name="fill", ph="i")) == 105


def test_traces_nest_and_outlive_an_exception(any_device, path):
    inner, x = path.with_name("inner.json"), hr.zeros(4, "int32")

    def fail_inside():
        with hr.trace(path):
            x.fill(1)
            with hr.trace(inner):
                x.fill(2)
            x.fill(3)
            raise KeyError

    with pytest.raises(KeyError):
        fail_inside()
    x.fill(4)
    assert (len(events(path, name="fill")), len(events(inner, name="fill"))) == (3, 1)


def test_a_file_that_cannot_be_written_is_an_error(host, path):
    with pytest.raises(FileNotFoundError, match="Cannot write the trace"), hr.trace(path / "x"):
        pytest.fail("the block ran")
    with pytest.raises(OSError, match="ends early"), hr.trace("/dev/full"):
        hr.zeros(4, "int32")
    with hr.trace(path):
        hr.zeros(4, "int32")
        with pytest.raises(ValueError, match="its own file"), hr.trace(path):
            pytest.fail("the block ran")
    assert len(events(path, name="fill")) == 1
    with pytest.raises(TypeError):
        hr.trace(None)


def test_the_variable_traces_a_process_and_each_child_apart(path, run_python):
    script = """
        import os, subprocess, sys
        import headrace as hr
        if os.fork() == 0:
            hr.zeros(3, "int8", device="host").to_numpy()
            sys.exit()
        assert os.wait()[1] == 0
        x = hr.zeros(1, "int8")
        subprocess.run([sys.executable, "-c", "import headrace as hr; hr.zeros(2, 'int8')"])
        x.fill(1)
    """
    assert run_python(script, HEADRACE_TRACE=path).stderr == ""
    assert [each["args"]["bytes"] for each in events(path, name="fill")] == [1, 1]
    (child,) = path.parent.glob("trace é.*.json")
    assert [each["args"]["bytes"] for each in events(child, name="fill")] == [2]


def test_the_variable_says_when_it_is_ignored(path, run_python):
    assert "is ignored" in run_python("import headrace", HEADRACE_TRACE=path / "x").stderr


def test_a_fault_is_raised_at_the_end_and_the_work_before_it_is_kept(host, path):
    store = hr.RawKernel("__global__ void store(int* p) { *p = 1; }", "store")
    x = hr.zeros(1, "i4")

    def work():
        store(1, 1, (x,))
        store(1, 1, (None,))

    with pytest.raises(hr.DeviceError, match="store"), hr.trace(path):
        work()
    assert len(events(path, name="store")) == 2
    assert x.item() == 1


def test_ctrl_c_keeps_the_work_that_has_finished(host, path, stall):
    x, other = hr.zeros(8), hr.Stream()

    def work():
        x.fill(1)
        host.synchronize()
        stall(other)
        x.fill(2, stream=other)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), hr.trace(path):
        work()
    assert len(events(path, name="fill")) == 1


def test_ctrl_c_does_not_wait_for_the_process_s_trace(path):
    program = """
import headrace as hr
x = hr.zeros(1, "i4")
x.device.synchronize()
hr.RawKernel("__global__ void k(volatile int* p) { while (!*p); }", "k")(1, 1, (x,))
raise KeyboardInterrupt"""
    variables = {**os.environ, "HEADRACE_TRACE": str(path), "HEADRACE_DEVICE": "host"}
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, env=variables, capture_output=True, timeout=60)
    assert result.stderr.endswith(b"KeyboardInterrupt\n")
    assert events(path, name="fill")
    assert not events(path, name="k")
