import asyncio
import pickle
import shutil
import threading

import pytest

import headrace as hr


def test_names_and_identity(any_device):
    assert any_device.name == f"{any_device.backend}:{any_device.ordinal}"
    assert hr.Device(any_device.name) == any_device
    assert len({any_device, hr.Device(any_device.name)}) == 1
    assert pickle.loads(pickle.dumps(any_device)) == any_device
    assert isinstance(any_device.capabilities, frozenset)


def test_a_back_end_alone_means_its_first_device():
    assert hr.Device("host").name == "host:0"


@pytest.mark.parametrize("name", ["gpu", "host:99", "host:", "host:-1", "", "HOST"])
def test_an_unknown_device_lists_those_there_are(name):
    with pytest.raises(ValueError, match=r"The devices are: .*host:0"):
        hr.Device(name)


def test_a_device_is_not_a_number():
    with pytest.raises(TypeError, match="'cuda:0'"):
        hr.empty(1, device=0)


def test_description_and_limits(device):
    assert device.description.name
    assert device.attributes["warp_size"] == 32
    assert device.attributes["max_threads_per_block"] == 1024
    free, total = device.memory_info()
    assert 0 < free <= total


def test_a_gpu_knows_its_place_and_speed(cuda):
    description = cuda.description
    assert description.vendor == "NVIDIA"
    assert description.pci_bus_id.count(":") == 2
    assert description.memory_bandwidth > 1e10
    assert description.gflops > 100
    assert cuda.attributes["architecture"].startswith("sm_")


def test_with_nests_and_is_per_thread(any_device):
    outside = []
    with hr.Device("host"):
        assert hr.empty(1).device.name == "host:0"
    assert hr.current_device() == any_device
    thread = threading.Thread(target=lambda: outside.append(hr.current_device()))
    thread.start()
    thread.join()
    assert outside[0].backend in ("cuda", "host")


def test_use_lasts_until_the_enclosing_block_ends(any_device):
    with hr.Device("host"):
        any_device.use()
        assert hr.current_device() == any_device
        hr.Device("host").use()
    assert hr.current_device() == any_device


def test_each_task_has_its_own_device():
    async def stay_on(device):
        with device:
            await asyncio.sleep(0)
            return hr.current_device()

    async def main():
        return await asyncio.gather(*map(stay_on, hr.devices()))

    assert asyncio.run(main()) == hr.devices()


def test_the_environment_names_the_default(run_python):
    script = "import headrace as hr; print(hr.current_device())"
    assert run_python(script, HEADRACE_DEVICE="host").stdout == "host:0\n"
    failed = run_python(script, HEADRACE_DEVICE="tpu", check=False)
    assert "HEADRACE_DEVICE is set to 'tpu'" in failed.stderr


def test_without_a_gpu_the_host_serves_and_the_reason_is_given(run_python):
    script = """
        import headrace as hr
        print(hr.current_device())
        hr.Device("cuda")
    """
    result = run_python(script, CUDA_VISIBLE_DEVICES="", HEADRACE_DEVICE="", check=False)
    assert result.stdout == "host:0\n"
    assert "The cuda back end says" in result.stderr
    assert "Warning" not in result.stderr


def test_import_loads_neither_numpy_nor_a_driver(run_python):
    run_python("""
        import sys, headrace
        assert "numpy" not in sys.modules
        maps = open("/proc/self/maps").read()
        assert not any(name in maps for name in ("libcuda", "libnvrtc", "headrace-plugins"))
    """)


def test_built_in_back_ends_are_plug_ins():
    records = {plugin.name: plugin for plugin in hr.plugins()}
    assert records["host"].loaded
    assert records["host"].abi_version == (1, 0)
    assert records["host"].reason is None
    assert records["cuda"].loaded
    assert hr.load_plugin(records["host"].path) == records["host"]


def test_a_refused_plug_in_is_recorded_and_harms_nothing(run_python, tmp_path):
    (tmp_path / "junk.so").write_bytes(b"not a library" * 20)
    shutil.copy(next(p.path for p in hr.plugins() if p.name == "host"), tmp_path / "twin.so")
    script = """
        import headrace as hr
        print(*(p.reason for p in hr.plugins() if not p.loaded), sep="\\n")
        print(hr.full(2, 7, "int8", device="host").to_numpy())
    """
    junk, twin, result = run_python(script, HEADRACE_PLUGIN_PATH=tmp_path).stdout.splitlines()
    assert "invalid ELF header" in junk
    assert "a plug-in named host is already loaded" in twin
    assert result == "[7 7]"
    with pytest.raises(hr.PluginError, match="invalid ELF header"):
        hr.load_plugin(tmp_path / "junk.so")


def test_plug_ins_are_never_sought_in_the_working_directory(run_python, plugins_for_tests):
    script = "import headrace as hr; print(sorted(p.name for p in hr.plugins()))"
    result = run_python(script, cwd=plugins_for_tests, HEADRACE_PLUGIN_PATH=":")
    assert "minimal" not in result.stdout
    assert "host" in result.stdout


def test_errors_share_a_base():
    for error in (hr.CompileError, hr.DeviceError, hr.UnsupportedError, hr.PluginError):
        assert issubclass(error, hr.Error)
    assert issubclass(hr.ShareError, hr.Error)
    assert issubclass(hr.OutOfMemoryError, hr.Error)
    assert issubclass(hr.OutOfMemoryError, MemoryError)
