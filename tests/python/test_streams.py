import time

import pytest
from kernels import kernel

import headrace as hr


def test_live_streams_differ_and_dropped_ones_are_reused(any_device):
    held = [hr.Stream() for _ in range(100)]
    handles = {stream.ptr for stream in held}
    assert len(handles) == 100
    assert hr.current_stream().ptr not in handles
    del held
    assert len({hr.Stream().ptr for _ in range(10_000)}) == 1


def test_with_makes_the_stream_and_its_device_current(any_device):
    stream = hr.Stream(priority=-1)
    with hr.Device("host"), stream as entered:
        assert entered is stream
        assert (hr.current_stream(), hr.current_device()) == (stream, any_device)
    assert hr.current_stream() == any_device.default_stream != stream


def test_events_and_waits(device, stall):
    first, second, third = hr.Stream(), hr.Stream(), hr.Stream()
    held = stall(first)
    event = first.record()
    second.wait(event)
    third.wait(second)
    assert not any(each.done for each in (first, event, second, third))
    held.release()
    third.synchronize()
    assert all(each.done for each in (first, event, second, third))


def test_timing(device):
    stream = hr.Stream()
    start = stream.record(timing=True)
    start.synchronize()
    stream.add_callback(lambda: time.sleep(0.02))
    assert start.elapsed_time(stream.record(timing=True)) >= 19
    with pytest.raises(ValueError, match="timing=True"):
        start.elapsed_time(stream.record())


def test_a_callback_s_exception_is_raised_once(any_device):
    stream = hr.Stream()
    stream.add_callback(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        stream.synchronize()
    stream.synchronize()


def test_a_callback_cannot_use_the_device(any_device):
    stream, array = hr.Stream(), hr.zeros(1)
    for action in (stream.synchronize, array.to_numpy, lambda: array.fill(1), array.copy):
        stream.add_callback(action)
        with pytest.raises(hr.Error, match="callback cannot"):
            stream.synchronize()
    assert array.item() == 0


def test_a_pending_callback_never_deadlocks_a_thread_that_launches(device):
    add, stream, x = kernel("add"), hr.Stream(), hr.zeros(1, "f4")
    kernel("slow_copy")(1, 1, (x, hr.empty(1, "f4"), 1), stream=stream)
    stream.add_callback(lambda: time.sleep(0.05))
    for _ in range(5000):
        add(1, 1, (x, 1, 1), stream=stream)
    hr.RawKernel("__global__ void k(float* x) { ++*x; }", "k")(1, 1, (x,))
    assert x.item() == 5001


def test_a_stream_is_adopted_by_its_handle(any_device):
    class Foreign:
        def __init__(self, ptr):
            self.ptr = ptr

    stream = hr.Stream()
    assert hr.zeros(1, device=any_device, stream=Foreign(stream.ptr)).item() == 0
    assert hr.zeros(1, device=any_device, stream=0).item() == 0
    for wrong in ("default", 1.5, True, hr.zeros(1), Foreign(None)):
        with pytest.raises(TypeError):
            hr.zeros(1, stream=wrong)


def test_a_stream_of_another_device_is_refused(any_device):
    array = hr.zeros(1)
    for other in set(hr.devices()) - {any_device}:
        with pytest.raises(ValueError, match=f"The stream is of {other}"):
            array.fill(1, stream=hr.Stream(other))
    assert array.item() == 0
