"""A short run of stress.py, in a process of its own, since its programs replace the pools."""

import os
import subprocess
import sys
from pathlib import Path

import programs
import pytest

import headrace as hr


def run_stress(plugins, name, operations, **variables):
    script = Path(__file__).with_name("stress.py")
    result = subprocess.run(
        [sys.executable, script, name, f"--operations={operations}", "--seed=0"],
        env={**os.environ, "HEADRACE_TEST_PLUGINS": str(plugins), **variables},
        capture_output=True,
        text=True,
    )
    if "pocl_release_dlhandle_cache" in result.stderr:
        pytest.xfail("PoCL 5 miscounts a kernel that runs on two queues at once, and aborts")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "agree with NumPy" in result.stdout


pytestmark = pytest.mark.timeout(600)


@pytest.mark.portable
def test_random_programs_agree_with_numpy(device, plugins_for_tests):
    run_stress(plugins_for_tests, device.name, 4000)


def test_they_agree_in_the_worst_orders(plugins_for_tests):
    run_stress(plugins_for_tests, "unruly", 12_000)


def test_they_agree_where_the_core_must_emulate(plugins_for_tests):
    run_stress(plugins_for_tests, "unruly", 3000, UNRULY_BARE="1")


def test_a_failure_gives_the_seed_and_the_program(host, monkeypatch):
    monkeypatch.setattr(programs, "stir_model", lambda x, k: None)
    monkeypatch.setattr(programs.Strand, "reinitialize", lambda self: None)
    with pytest.raises(AssertionError, match=r"Seed 7 failed on host:0: Mismatch") as failure:
        programs.run_program(hr.Device("host"), 7, 1000, 1)
    assert "t0_x0 = hr.empty(" in str(failure.value)
