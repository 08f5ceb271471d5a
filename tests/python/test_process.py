"""Exit, fork and Ctrl-C."""

import pytest

SETUP = """
    import threading, time
    import numpy as np, headrace as hr
    add = hr.RawKernel("__global__ void add(float* x) { ++*x; }", "add")
    stream, x = hr.Stream(), hr.zeros(1, "f4")
    add(1, 1, (x,))
"""


@pytest.fixture
def run(device, run_python):
    return lambda script, **variables: run_python(
        SETUP + script, HEADRACE_DEVICE=device, **variables
    )


def test_exit_with_work_in_flight_is_quiet(run):
    result = run("""
    cycle = [x, stream, add, stream.record(), hr.from_dlpack(np.ones(3)), x.__dlpack__()]
    cycle.append(cycle)
    stream.add_callback(lambda: (time.sleep(0.1), print("ran")))
    def forever():
        while True:
            hr.asarray(np.ones(1 << 18)).to_numpy()
    threading.Thread(target=forever, daemon=True).start()
    stream.__enter__()
    for _ in range(100):
        add(1, 1, (x,))
    """)
    assert result.stdout == "ran\n"
    assert result.stderr == ""


def test_exit_leaks_nothing(run):
    result = run(
        """
    stream.add_callback(lambda held=x: None)
    view, wrapped = hr.from_dlpack(np.ones(3)), hr.unchecked(x)
    stream.__enter__()
    add(1, 1, (x,))
    """,
        PYTHONDEVMODE=1,
    )
    assert result.stderr == ""


def test_an_exception_that_no_one_saw_is_shown_at_exit(run):
    result = run(
        """
    stream.add_callback(lambda: 1 / 0)
    """,
        PYTHONDEVMODE=1,
    )
    assert "ZeroDivisionError" in result.stderr
    assert "leaked" not in result.stderr


def test_a_forked_child_is_told_to_spawn(run):
    result = run("""
    import os, sys, warnings
    warnings.simplefilter("ignore", DeprecationWarning)
    if (child := os.fork()) == 0:
        for action in (x.to_numpy, lambda: hr.empty(1), hr.Stream, lambda: add(1, 1, (x,))):
            try:
                action()
            except hr.Error as error:
                print("spawn" in str(error))
        sys.exit(0)
    print(os.waitpid(child, 0)[1], x.item())
    """)
    assert result.stdout == "True\n" * 4 + "0 1.0\n"


def test_ctrl_c_ends_a_wait(run):
    result = run("""
    import os, signal
    released = threading.Event()
    stream.add_callback(lambda: released.wait(30))
    add(1, 1, (x,), stream=stream)
    on_numpy = lambda: add(1, 1, (np.zeros(1, "f4"),), stream=stream)
    for wait in (stream.synchronize, x.to_numpy, x.device.synchronize, on_numpy):
        try:
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            wait()
        except KeyboardInterrupt:
            print(stream.done)
    released.set()
    print(x.item())
    """)
    assert result.stdout == "False\n" * 4 + "2.0\n"
