"""OpenCL C kernels and the opencl back end, in both memory modes."""

import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import headrace as hr

MODULE = hr.RawModule(
    language="opencl",
    code=r"""
typedef float real;
typedef int4 quad;
typedef __global const short* shorts;
typedef struct { char tag; float weight; long count; } Record;
enum Colour { RED, GREEN };

__kernel void add(__global int* x, int amount, int n) {
    if (get_global_id(0) < n) x[get_global_id(0)] += amount;
}

__kernel void scalars(__global long* out, char a, uchar b, short c, unsigned d, ulong e, real f,
                      enum Colour g) {
    out[0] = a; out[1] = b; out[2] = c; out[3] = d; out[4] = e; out[5] = 2 * f; out[6] = g;
}

__kernel void composites(__global float* out, float2 a, quad b, float3 c, float8 d, Record e) {
    out[0] = a.y; out[1] = b.w; out[2] = c.z; out[3] = d.s7;
    out[4] = e.tag; out[5] = e.weight; out[6] = e.count;
}

__kernel void pointers(__global real* out, shorts a, __global const float4* b,
                       __global const Record* c, __global const half* d, __global const void* e,
                       __global const float (*f)[2], __constant int* g) {
    out[0] = a[1]; out[1] = b[1].y; out[2] = c[1].weight; out[3] = vload_half(1, d);
    out[4] = e == 0; out[5] = f[1][1]; out[6] = g[1];
}

__kernel void reverse(__global int* x, __local int* tile) {
    __local int count[8];
    int i = get_local_id(0), n = get_local_size(0);
    tile[i] = x[get_global_id(0)];
    if (i < 8) count[i] = n;
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = tile[count[i % 8] - 1 - i];
}

__kernel __attribute__((reqd_work_group_size(2, 3, 1))) void where(__global int* out) {
    size_t row = get_global_id(2) * get_global_size(1) + get_global_id(1);
    out[row * get_global_size(0) + get_global_id(0)] = 10 * get_group_id(2) + get_local_id(1);
}

__kernel void points(__global float3* p) { p[get_global_id(0)] += (float3)(1, 2, 3); }

__kernel void nothing() {}
""",
)
RECORD = np.dtype([("tag", "i1"), ("weight", "f4"), ("count", "i8")], align=True)


def kernel(name):
    return MODULE.get_function(name)


def on_cl_mem(device):
    return device.description.name.endswith("(cl_mem)")


@pytest.fixture
def one_opencl():
    """For what does not depend on the memory mode."""
    for each in hr.devices():
        if each.backend == "opencl":
            with each:
                yield each
            return
    pytest.skip("there is no OpenCL device")


def test_a_device_describes_itself(opencl):
    attributes = opencl.attributes
    assert opencl.description.vendor
    assert attributes["multiprocessors"] >= 1
    assert attributes["max_shared_memory_per_block"] >= 16384
    assert {"kernels", "compiler", "timing", "strided_copy"} <= opencl.capabilities
    assert (hr.Buffer(1).ptr == 0) == on_cl_mem(opencl)
    gc.collect()
    opencl.synchronize()
    opencl.trim()
    free, total = opencl.memory_info()
    held = hr.Buffer(200 << 20)
    assert opencl.memory_info() == (free - held.nbytes, total)


def test_signatures_are_spelt_as_in_the_source(one_opencl):
    assert {"add", "reverse", "nothing"} <= set(MODULE.kernels)
    assert kernel("reverse").signature == ("__global int*", "__local int*")
    assert kernel("pointers").signature[0] == "__global real*"
    assert kernel("pointers").signature[-1] == "__constant int*"
    assert kernel("nothing").signature == ()
    assert kernel("reverse").attributes["shared_size_bytes"] >= 32


def test_scalars_are_converted_or_refused(opencl):
    out, good = hr.zeros(7, "i8"), [-128, 255, -300, 2**32 - 1, 2**40, 1.5, 1]
    kernel("scalars")(1, 1, (out, *good))
    assert_array_equal(out.to_numpy(), [-128, 255, -300, 2**32 - 1, 2**40, 3, 1])
    for position, wrong, error in [
        (0, 128, OverflowError),
        (1, -1, OverflowError),
        (3, 2**32, OverflowError),
        (4, 1.0, TypeError),
        (5, out, TypeError),
        (6, 0.5, TypeError),
    ]:
        with pytest.raises(error, match=f"argument {position + 2}"):
            kernel("scalars")(1, 1, (out, *good[:position], wrong, *good[position + 1 :]))
    with pytest.raises(TypeError, match="takes 8 arguments"):
        kernel("scalars")(1, 1, (out,))


def test_rows_of_three_are_refused_for_a_padded_vector(one_opencl):
    for packed in (hr.zeros((4, 3), "f4"), np.zeros((4, 3), "f4")):
        with pytest.raises(TypeError, match="three lanes take the room of four"):
            kernel("points")(1, 4, (packed,))
    padded = hr.zeros((3, 4), "f4")
    kernel("points")(1, 3, (padded,))
    assert_array_equal(padded.to_numpy()[:, :3], [[1, 2, 3]] * 3)


def test_vectors_and_structs_by_value(opencl):
    out, record = hr.zeros(7, "f4"), np.array([(7, 0.5, 9)], RECORD)[0]
    good = [(1, 2), (3, 4, 5, 6), (7, 8, 9), tuple(range(8)), record]
    kernel("composites")(1, 1, (out, *good))
    assert_array_equal(out.to_numpy(), [2, 6, 9, 7, 7, 0.5, 9])
    for position, wrong in [(0, (1, 2, 3)), (1, (1, 2, 3, 0.5)), (2, 1.0), (4, bytes(13))]:
        with pytest.raises(TypeError, match=f"argument {position + 2}"):
            kernel("composites")(1, 1, (out, *good[:position], wrong, *good[position + 1 :]))


def test_pointers_are_checked_through_typedefs(opencl):
    out = hr.zeros(7, "f4")
    good = [
        *(hr.asarray(np.arange(8, dtype=dtype)) for dtype in ("i2", "f4")),
        hr.asarray(np.array([(0, 0, 0), (0, 2.5, 0)], RECORD)),
        hr.asarray(np.array([0, 1.5], "f2")),
        None,
        hr.asarray(np.arange(4, dtype="f4").reshape(2, 2)),
        hr.asarray(np.array([0, 11], "i4")),
    ]
    kernel("pointers")(1, 1, (out, *good))
    assert_array_equal(out.to_numpy(), [1, 5, 2.5, 1.5, 1, 3, 11])
    for position, dtype in [(0, "f8"), (1, "i4"), (2, "i4"), (3, "u1"), (4, "f4"), (6, "i4")]:
        arguments = [out, *good]
        arguments[position] = hr.zeros(7, dtype)
        with pytest.raises(TypeError, match=f"argument {position + 1}"):
            kernel("pointers")(1, 1, tuple(arguments))

    # Only what is const or __constant may be read-only.
    frozen = np.array([0, 12], "i4")
    frozen.flags.writeable = False
    kernel("pointers")(1, 1, (out, *good[:-1], frozen))
    assert out[6].item() == 12
    with pytest.raises(ValueError, match="read-only"):
        kernel("add")(1, 1, (frozen, 1, 1))


def test_a_local_pointer_takes_its_size(opencl):
    data = np.arange(64, dtype="i4")
    x = hr.asarray(data)
    for block in (16, 32):
        kernel("reverse")(64 // block, block, (x, 4 * block))
        data = data.reshape(-1, block)[:, ::-1].ravel()
        assert_array_equal(x.to_numpy(), data)
    limit = opencl.attributes["max_shared_memory_per_block"]
    with pytest.raises(ValueError, match=f"__local memory, past the limit of {limit}"):
        kernel("reverse")(1, 16, (x, limit - kernel("reverse").shared_size_bytes + 1))
    with pytest.raises(TypeError, match=r"__local int\*"):
        kernel("reverse")(1, 16, (x, x))


def test_a_grid_counts_blocks(opencl):
    out = hr.zeros((2, 6, 4), "i4")
    kernel("where")((2, 2, 2), (2, 3), (out,))
    z, y, _ = np.indices(out.shape)
    assert_array_equal(out.to_numpy(), 10 * z + y % 3)
    with pytest.raises(ValueError, match=r"reqd_work_group_size\(2, 3, 1\)"):
        kernel("where")(1, 2, (out,))
    with pytest.raises(hr.UnsupportedError, match="cooperative"):
        kernel("nothing")(1, 1, (), cooperative=True)


def test_a_pooled_buffer_sliced_twice_at_odd_offsets(opencl):
    before, buffer, after = (hr.full(1024, 9, "u1") for _ in range(3))
    model = np.full(1024, 9, "u1")

    def part(of):
        return of[3:][10:500]

    part(buffer).copy_from(np.arange(490, dtype="u1"))
    part(buffer)[7:100].fill(1)
    part(buffer)[201:300].copy_from(part(buffer)[1:100])
    part(model)[:] = np.arange(490, dtype="u1")
    part(model)[7:100] = 1
    part(model)[201:300] = part(model)[1:100]

    for start in (3, 243):  # 16 and 256 bytes into the buffer.
        integers = part(buffer)[start : start + 40].view("i4")
        if on_cl_mem(opencl) and start == 3:
            with pytest.raises(hr.UnsupportedError, match=r"argument 1 .* alignment of \d+ bytes"):
                kernel("add")(1, 16, (integers, 1, 10))
        else:
            kernel("add")(1, 16, (integers, 1, 10))
            part(model)[start : start + 40].view("i4")[:] += 1
    assert_array_equal(buffer.to_numpy(), model)
    assert_array_equal(before.to_numpy(), 9)
    assert_array_equal(after.to_numpy(), 9)


def test_more_views_than_are_remembered(opencl):
    add, x = kernel("add"), hr.zeros((600, 64), "i4")
    for _ in range(2):
        for row in range(600):
            add(1, 1, (x[row], row, 1))
    assert_array_equal(x[:, 0].to_numpy(), 2 * np.arange(600))


def test_empty_arrays_and_addresses(opencl):
    add, x = kernel("add"), hr.zeros(64, "i4")
    for nothing in (hr.empty(0, "i4"), x[64:], None):
        add(1, 1, (nothing, 1, 0))
    if on_cl_mem(opencl):
        with pytest.raises(hr.UnsupportedError, match="no addresses"):
            add(1, 1, (hr.unchecked(4096), 1, 0))
        for address in (x.ptr, hr.unchecked(x.ptr)):
            with pytest.raises(TypeError, match=r"every \.ptr is 0"):
                add(1, 1, (address, 1, 1))
    else:
        add(1, 1, (x.ptr + 4, 5, 1))
        opencl.synchronize()
        assert x[1].item() == 5


def test_one_kernel_from_many_threads(opencl):
    add, start = kernel("add"), threading.Barrier(8)

    def count(amount):
        with hr.Stream(opencl) as stream:
            x = hr.zeros(amount, "i4")
            start.wait()
            for _ in range(300):
                add(1, 8, (x, amount, amount))
            assert_array_equal(x.to_numpy(stream=stream), 300 * amount)

    # While a callback is pending, launches let go of the GIL.
    done, idle = threading.Event(), hr.Stream()
    idle.add_callback(done.wait)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(count, range(1, 9)))
    finally:
        done.set()
        idle.synchronize()


def test_an_error_names_the_file_and_the_line(one_opencl, tmp_path):
    path = tmp_path / "broken.cl"
    path.write_text("__kernel void k() {\n\n  oops;\n}")
    with pytest.raises(hr.CompileError) as caught:
        hr.RawModule(path=path, language="opencl").compile()
    assert "broken.cl:3:" in caught.value.log
    assert "oops" in caught.value.log
    with pytest.raises(hr.CompileError, match="-no-such-option"):
        hr.RawModule(code="", options=("-no-such-option",), language="opencl").compile()


def test_each_language_says_where_it_runs(one_opencl):
    with pytest.raises(hr.UnsupportedError, match='language="opencl"'):
        hr.RawKernel("__global__ void k() {}", "k")(1, 1, ())
    with hr.Device("host"), pytest.raises(hr.UnsupportedError, match=r"(?i)opencl"):
        hr.RawKernel("__kernel void k() {}", "k", language="opencl")(1, 1, ())


def test_a_binary_keeps_its_parameters_and_a_damaged_one_is_refused(opencl):
    binary = bytes(MODULE.compile_for("opencl", opencl.attributes["architecture"]).binary)
    add, x = hr.RawModule(binary=binary).get_function("add"), hr.zeros(1, "i4")
    add(1, 1, (x, 3, 1))
    assert x.item() == 3
    with pytest.raises(TypeError, match="float32"):
        add(1, 1, (x.view("f4"), 3, 1))
    for wrong, reason in [
        (binary[:-1], "damaged or cut short"),
        (binary[:20], "damaged or cut short"),
        (binary.replace(b"opencl 1 ", b"opencl 9 ", 1), "another version"),
        (b"\x7fELF" + bytes(100), "not one that Headrace made"),
    ]:
        with pytest.raises(ValueError, match=reason):
            hr.RawModule(binary=wrong).compile()
    with pytest.raises(hr.UnsupportedError, match="only for a device that is present"):
        MODULE.compile_for("opencl", "sm_90")


def test_a_module_without_kernels(one_opencl):
    module = hr.RawModule(code="int helper(int x) { return x; }", language="opencl")
    assert not module.kernels
    with pytest.raises(hr.Error, match="no kernel named 'helper'"):
        module.get_function("helper")


def test_what_cannot_be_measured_or_passed(one_opencl):
    code = """
        struct Hidden;
        __kernel void opaque(__global struct Hidden* x) { *(__global int*)x = 4; }
        __kernel void picture(__read_only image2d_t image) {}"""
    module, x = hr.RawModule(code=code, language="opencl"), hr.zeros(1, "i4")
    module.get_function("opaque")(1, 1, (x,))
    assert x.item() == 4
    with pytest.raises(hr.UnsupportedError, match=r"image2d_t.*no images"):
        module.get_function("picture")(1, 1, (x,))


INCLUDING = """
    import headrace as hr
    x = hr.zeros(1, "i4")
    module = hr.RawModule(path={path!r}, options=({options!r},), language="opencl")
    module.get_function("k")(1, 1, (x,))
    print(x.item())
"""


def test_an_edited_header_is_seen_here_and_in_a_new_process(one_opencl, run_python, tmp_path):
    (tmp_path / "my headers").mkdir()
    path, inner = tmp_path / "k.cl", tmp_path / "my headers" / "inner.h"
    path.write_text('#include "outer.h"\n__kernel void k(__global int* x) { *x = VALUE + MORE; }')
    (tmp_path / "outer.h").write_text("#include <inner.h>\n")
    options = f"-I {inner.parent} -DMORE=10"

    def set_value(value):
        inner.write_text(f"#define VALUE {value}\n")
        os.utime(inner, (1e9, 1e9))

    x = hr.zeros(1, "i4")
    for value in (1, 2):
        set_value(value)
        hr.RawModule(path=path, options=(options,), language="opencl").get_function("k")(1, 1, (x,))
        assert x.item() == value + 10
    set_value(3)
    script = INCLUDING.format(path=str(path), options=options)
    assert run_python(script, HEADRACE_DEVICE=one_opencl).stdout == "13\n"
    inner.write_text("#error broken\n")
    with pytest.raises(hr.CompileError, match=r"my headers/inner\.h:1"):
        hr.RawModule(path=path, options=(options,)).compile()


def test_opencl_is_never_the_default_nor_loaded_unasked(one_opencl, run_python):
    run_python(
        """
        import numpy as np, headrace as hr
        assert hr.current_device().backend != "opencl"
        hr.from_dlpack(np.ones(2)).copy().to_numpy()
        assert "libOpenCL" not in open("/proc/self/maps").read()
        hr.Device("opencl")
        assert "libOpenCL" in open("/proc/self/maps").read()
        """,
        HEADRACE_DEVICE="",
    )


@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        ("HEADRACE_OPENCL_MEMORY", "buffer", "(cl_mem)"),
        ("HEADRACE_OPENCL_MEMORY", "pinned", "has 'pinned'. Set it to auto, svm, buffer"),
        ("HEADRACE_OPENCL_LIBRARY", "libm.so.6", "the OpenCL loader lacks cl"),
        ("HEADRACE_OPENCL_LIBRARY", "/no/such/loader.so", "HEADRACE_OPENCL_LIBRARY does not load"),
    ],
)
def test_settings(one_opencl, run_python, variable, value, expected):
    script = """
        import headrace as hr
        try:
            print(hr.Device("opencl").description.name)
        except ValueError as error:
            print(error)
        assert hr.full(1, 3, device="host").item() == 3
    """
    assert expected in run_python(script, **{variable: value}).stdout


def test_a_cpu_driver_finishes_its_work_before_the_process_exits(run_python):
    cpus = [each for each in hr.devices() if each.backend == "opencl"]
    cpus = [each for each in cpus if each.description.name.startswith(("pthread-", "cpu-"))]
    if not cpus:
        pytest.skip("PoCL is not installed")
    result = run_python(
        """
        import headrace as hr
        code = '__kernel void k() { if (get_global_id(0) == 0) printf("ran"); }'
        for block in (3, 5):  # PoCL compiles for each size, on a thread of its own.
            hr.RawKernel(code, "k", language="opencl")(1, block, ())
        """,
        HEADRACE_DEVICE=cpus[0],
        POCL_WORK_GROUP_SPECIALIZATION=1,
    )
    assert (result.stdout, result.stderr) == ("ranran", "")
