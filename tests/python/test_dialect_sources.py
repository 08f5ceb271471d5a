"""Whole sources on the host: their headers, their options, and what is refused."""

import numpy as np
import pytest
from dialect import assert_valid_cuda, toolkit_headers_or_skip
from numpy.testing import assert_allclose, assert_array_equal

import headrace as hr

KEYWORDS = r"""
#include <cuda/std/limits>
#include <cuda/std/type_traits>
#include <cuda/atomic>
#define T float
#define x_of(v) (v).x
#include <cuda_bf16.h>
#include <cstdlib>
#include <math.h>
#include <cuda_runtime.h>
#include <math_constants.h>

struct __align__(32) Wide { T values[4]; };
struct Settings { int step; };
static __constant__ T weights[2][3];
__device__ __noinline__ T weight(int i) { return weights[1][i]; }
__device__ __forceinline__ T third(const T* __restrict__ p) { return p[2]; }

static_assert(alignof(Wide) == 32 && alignof(double4_32a) == 32 && sizeof(short3) == 6, "");
static_assert(cuda::std::is_same<decltype(rsqrt(1.f)), T>::value, "");

__global__ void __launch_bounds__(64) fill(T* out, const __grid_constant__ Settings settings) {
    __builtin_assume(settings.step > 0);
    const long long start = clock64();
    Wide wide;
#pragma unroll
    for (int i = 0; i < 3; ++i) wide.values[i] = weight(i) * settings.step;
    __stwt(out, third(wide.values));
    out[1] = x_of(make_float2(CUDART_PI_F, 0));
    out[2] = cuda::std::numeric_limits<short>::max() + __ldcs(out + 3);
    out[3] = clock64() >= start;
}

__global__ void tally(int* counts, float2* sums) {
    cuda::atomic_ref<int, cuda::thread_scope_device> total(counts[0]), highest(counts[1]);
    total.fetch_add(2, cuda::memory_order_relaxed);
    --total;
    highest.fetch_max(blockIdx.x);
    int expected = 0;
    const bool won = cuda::atomic_ref<int>(counts[2]).compare_exchange_strong(expected, 7);
    if (won) atomicAdd(counts + 3, 1);
#if __CUDA_ARCH__ >= 900 || defined(__HEADRACE_HOST__)
    atomicAdd(sums, make_float2(1, -1));
#else
    atomicAdd(&sums->x, 1), atomicAdd(&sums->y, -1);
#endif
}
"""


def test_keywords_headers_and_constants(compiler):
    module = hr.RawModule(code=f"{KEYWORDS}// For {compiler}.")
    weights = module.get_global("weights")
    assert (weights.shape, weights.dtype) == ((2, 3), np.float32)
    weights.copy_from(np.arange(6, dtype=np.float32).reshape(2, 3))
    out = np.zeros(4, np.float32)
    module.get_function("fill")(1, 1, (out, np.int32(3).tobytes()))
    assert_array_equal(out, np.float32([15, np.pi, 32767, 1]))

    counts, sums = np.zeros(4, np.int32), np.zeros(2, np.float32)
    module.get_function("tally")(100, 32, (counts, sums))
    assert (counts.tolist(), sums.tolist()) == ([3200, 99, 7, 1], [3200, -3200])


BUILT_IN = r"""
#if __CUDA_ARCH__ < 600
__device__ double atomicAdd(double* address, double value) { return *address += 2 * value; }
#endif
__global__ void k(double* out) {
    static_assert(sizeof(pow(1.f, 2)) == sizeof(float), "");
    double one = 1;
    new (out) double(__CUDA_ARCH__);
    atomicAdd(out, std::move(one));
}"""


@pytest.mark.parametrize(("options", "expected"), [((), 801), (("-arch=sm_52",), 522)])
def test_the_architecture_picks_a_sources_paths(host, options, expected):
    out = np.zeros(1)
    hr.RawKernel(BUILT_IN, "k", options)(1, 1, (out,))
    assert out[0] == expected


RANDOM = r"""
#include <curand_kernel.h>
template <class State>
__global__ void draw(double* out) {
    State state;
    curand_init(~0ull / 3, ~0ull / 5, ~0ull / 7, &state);
    *out++ = curand(&state);
    *out++ = curand_uniform(&state);
    *out++ = curand_uniform_double(&state);
    *out++ = curand_normal(&state);
    *out++ = curand_normal_double(&state);
}"""
# As cuRAND 10.4 gives them.
DRAWS = {
    "draw<curandState>": [120854081, 0.45845047, 0.309023357113562, -1.5106, 1.31145240082],
    "draw<curandStatePhilox4_32_10_t>": [3422578654, 0.9175593, 0.8662010452, -1.6146, -0.56629227],
}


def test_random_numbers_are_those_of_curand(compiler):
    module = hr.RawModule(code=RANDOM, name_expressions=list(DRAWS))
    with toolkit_headers_or_skip():
        module.compile()
    for name, expected in DRAWS.items():
        out = np.zeros(5)
        module.get_function(name)(1, 1, (out,))
        assert_allclose(out, expected, rtol=0, atol=1e-4, err_msg=name)


LAX = r"""
typedef char int8_t;
typedef unsigned long long uint64_t;
__device__ const float INFINITY = 7;
__device__ int forgets_to_return(int* out, int8_t value) { *out = value; }

__global__ void lax(int* out) {
    __shared__ char before;
    __shared__ alignas(256) char by_number[3];
    __shared__ alignas(float4) char by_type[3];
    forgets_to_return(out, INFINITY);
    forgets_to_return(out + 1, before = 2);
    out[2] = (uint64_t)by_number % 256 + (uint64_t)by_type % 16;
}"""


def test_what_only_nvrtc_lets_pass(compiler):
    out = np.full(3, -1, np.int32)
    hr.RawKernel(LAX, "lax", ("-w",))(1, 1, (out,))
    assert out.tolist() == [7, 2, 0]


UNDEFINED = r"""
__global__ void hash(int* out) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = (i * 1103515245 + 12345 & 0x7fffffff) ^ abs(i * 73856093) % 1000;
}

__global__ void flat_tile(float* out, int n) {
    __shared__ float tile[4][4];
    for (int i = 0; i < n; ++i) tile[0][i] = i;
    for (int i = 0; i < 16; ++i) *out += tile[0][i];
}

__global__ void by_fours(const float* in, float* out) {
    __shared__ float staged[64];
    const int t = threadIdx.x;
    reinterpret_cast<float4*>(staged)[t] = reinterpret_cast<const float4*>(in)[t];
    __syncthreads();
    reinterpret_cast<float4*>(out)[t] = reinterpret_cast<float4*>(staged)[15 - t];
}"""


def test_what_kernels_get_away_with_on_a_gpu(compiler):
    module = hr.RawModule(code=f"{UNDEFINED}// For {compiler}.")
    i = np.arange(256, dtype=np.int32)
    hashes = np.zeros_like(i)
    module.get_function("hash")(8, 32, (hashes,))
    assert_array_equal(hashes, (i * 1103515245 + 12345 & 0x7FFFFFFF) ^ abs(i * 73856093) % 1000)

    values, out = np.arange(65, dtype=np.float32)[1:], np.zeros(64, np.float32)
    module.get_function("by_fours")(1, 16, (values, out))
    assert_array_equal(out.reshape(16, 4)[::-1].ravel(), values)


def test_a_hash_of_64_bits_wraps(host):
    code = """__global__ void k(long long* out) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        out[i] = i * 6364136223846793005LL % 1000;
    }"""
    out = np.zeros(64, np.int64)
    hr.RawKernel(code, "k")(2, 32, (out,))
    assert_array_equal(out, np.fmod(np.arange(64) * 6364136223846793005, 1000))


def test_a_row_may_be_indexed_past_its_end(host):
    total = np.zeros(1, np.float32)
    hr.RawKernel(f"{UNDEFINED}// For host.", "flat_tile")(1, 1, (total, 16))
    assert total[0] == 120


OWN_NAMES = r"""
#define uint unsigned int
typedef unsigned long long ulong, uint64_t, u64;
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <cupy/math_constants.h>

__device__ const float gamma = 2;
__device__ int index = 3;
__device__ ulong random() { return 4; }
__device__ float min(float a, float b) { return a < b ? a : b; }
template <class T> __device__ T abs(T x) { return x < 0 ? -x : x; }
cudaError_t launch(cudaStream_t stream);

__global__ void own(float* out, cudaExtent extent) {
    const uint depth = extent.depth;
    out[0] = gamma * index * random() * depth;
    out[1] = min(abs(-1.5f), CUDART_INF_F) + __signbitf(out[0]);
}"""


def test_a_source_may_reuse_the_names_of_the_c_library(compiler):
    out = np.zeros(2, np.float32)
    hr.RawKernel(f"{OWN_NAMES}// For {compiler}.", "own")(
        1, 1, (out, np.uint64([0, 0, 5]).tobytes())
    )
    assert out.tolist() == [120, 1.5]


def test_headers_as_people_save_them(compiler, tmp_path):
    folder, first, second = (tmp_path / name for name in ('mes "données" #1', "a $b", "é"))
    for each in (folder / "sub", first, second):
        each.mkdir(parents=True)
    mark = "\N{ZERO WIDTH NO-BREAK SPACE}".encode()
    (folder / "sub" / "near.h").write_bytes(
        mark + b"// caf\xe9\r\n#define NAME <far.h>\r\n#include NAME\r\n#define NEAR \\\r\n 20"
    )
    (second / "far.h").write_text("#define FAR 1")
    (folder / "k.cu").write_bytes(
        mark + b'#include "sub/near.h"\r\n__global__ void k(int* out) { *out = NEAR + FAR; }'
    )

    def result():
        out = np.zeros(1, np.int32)
        module = hr.RawModule(path=folder / "k.cu", options=(f"-I{first}", f"-I{second}"))
        module.get_function("k")(1, 1, (out,))
        return out[0]

    assert result() == 21
    (second / "far.h").write_text("#define FAR 2")
    assert result() == 22
    (first / "far.h").write_text("#define FAR 3")
    assert result() == 23


NEWER_ATOMICS = r"""
#include <crt/host_defines.h>
#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
namespace cg = cooperative_groups;
#define HOW __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE

__device__ int step(3);

__global__ void builtins(int* cells) {
    __nv_atomic_fetch_add(cells, step, HOW);
    __nv_atomic_max(cells + 1, (int)threadIdx.x, HOW);
    __nv_atomic_fetch_or(cells + 2, 1 << threadIdx.x % 4, HOW);
    int expected = 0, seen;
    if (__nv_atomic_compare_exchange_n(cells + 3, &expected, 7, false, __NV_ATOMIC_RELAXED, HOW)) {
        __nv_atomic_store_n(cells + 4, __nv_atomic_exchange_n(cells + 3, 8, HOW), HOW);
        __nv_atomic_thread_fence(__NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_DEVICE);
        __nv_atomic_load(cells + 4, &seen, HOW);
        __nv_atomic_sub(cells + 5, seen + __nv_atomic_load_n(cells + 3, HOW), HOW);
    }
}

__global__ void places(int* total, int* out) {
    const auto tile = cg::tiled_partition<32>(cg::this_thread_block());
    cuda::atomic_ref<int, cuda::thread_scope_device> next(*total);
    out[threadIdx.x] = cg::exclusive_scan_update(tile, next, 2);
    out[32 + threadIdx.x] = cg::inclusive_scan_update(tile, next, 1);
}"""


def test_built_in_atomics_and_scans_that_update(compiler):
    module = hr.RawModule(code=f"{NEWER_ATOMICS}// For {compiler}.")
    assert module.get_global("step").item() == 3
    cells, total, out = np.zeros(6, "i4"), np.full(1, 10, "i4"), np.zeros(64, "i4")
    module.get_function("builtins")(2, 64, (cells,))
    assert cells.tolist() == [384, 63, 15, 8, 7, -15]
    module.get_function("places")(1, 32, (total, out))
    assert [*out, *total] == [*range(10, 74, 2), *range(75, 107), 106]


def test_a_mistake_beside_a_built_in_atomic_is_the_only_error(host):
    code = "__global__ void k(int* p) { __nv_atomic_add(p, 2, __NV_ATOMIC_RELAXED); oops; }"
    with pytest.raises(hr.CompileError, match="oops") as caught:
        hr.RawModule(code=code).compile()
    assert str(caught.value).count("error:") == 1


def test_static_shared_memory_is_told_and_limited(host):
    def compiled(ints):
        code = "__global__ void k(int* o) { __shared__ int s[N]; s[*o] = 1; *o = s[o[1]]; }"
        module = hr.RawModule(code=code, options=(f"-DN={ints}",))
        return module.compile_for("host", host.attributes["architecture"])

    assert (compiled(12288).kernels[0].shared_memory, compiled(12288).log) == (49152, "")
    assert "49156 bytes of shared memory, past a GPU's limit of 49152" in compiled(12289).log
    with pytest.raises(hr.CompileError, match=r"400000 bytes .* past the limit of 232448"):
        compiled(100_000)


def test_the_oldest_standard_compiles_for_a_gpu(compile_for_gpu):
    module = hr.RawModule(code="__global__ void k(int* o) {}", options=("--std=c++03",))
    assert list(compile_for_gpu(module, "sm_80").kernels[0].signature) == ["int*"]


LAUNCH = "__global__ void child() {}\n"
NEEDS_A_GPU = {
    "inline PTX": 'void f(float* p) { asm("ex2.approx.f32 %0, %1;" : "=f"(*p) : "f"(p[1])); }',
    "inline PTX, which asm.*bar.sync": 'void f() { asm volatile("bar.sync 0;"); }',
    "tensor cores": "#include <mma.h>",
    "textures": "__global__ void k(cudaTextureObject_t t, int* p) { *p = tex2D<int>(t, 0, 0); }",
    "CUB": "#include <cub/block/block_reduce.cuh>",
    "part of libcu.*cuda/std/chrono": "#include <cuda/std/chrono>",
    "clusters": "__global__ void __cluster_dims__(2, 1, 1) k() {}",
    "dynamic parallelism": LAUNCH + "__global__ void parent() { child<<<1, 1>>>(); }",
    r'host code \(a <<<.*backend="nvcc"': LAUNCH + "void run() { child<<<1, 1>>>(); }",
    r'host code \(main.*backend="nvcc"': LAUNCH + "int main() {}",
    r"host code \(<iostream>": "#include <iostream>",
    r"host code \(cudaMalloc": "void f(void** p) { cudaMalloc(p, 4); }",
}


@pytest.mark.parametrize("compiler", ["host", "host with clang++"], indirect=True)
@pytest.mark.parametrize("feature", NEEDS_A_GPU)
def test_what_cannot_run_is_named(compiler, feature):
    with pytest.raises(hr.CompileError, match=feature):
        hr.RawModule(code=NEEDS_A_GPU[feature]).compile()


def test_an_ordinary_mistake_is_not_blamed_on_the_device(host):
    code = '__global__ void k(int* p) { asm volatile("" ::: "memory"); *p = cube + texture_id; }'
    with pytest.raises(hr.CompileError, match="cube") as caught:
        hr.RawModule(code=code).compile()
    assert "GPU" not in str(caught.value)


def test_host_code_can_be_set_aside_as_the_error_says(host):
    guarded = (
        "#ifndef __CUDACC_RTC__\n#include <iostream>\nint main() { child<<<1, 1>>>(); }\n#endif"
    )
    assert list(hr.RawModule(code=LAUNCH + guarded).kernels) == ["child"]


def test_nvcc_and_binaries_need_a_gpu(host):
    with pytest.raises(hr.UnsupportedError, match='backend="nvcc" works only on a CUDA GPU'):
        hr.RawModule(code=LAUNCH, backend="nvcc").compile()
    with pytest.raises((hr.Error, ValueError), match="runs only on a CUDA GPU"):
        hr.RawModule(binary=b".version 8.0\n.target sm_80\n").compile()


def test_the_sources_are_valid_cuda():
    assert_valid_cuda(BUILT_IN + LAX + UNDEFINED)
    assert_valid_cuda(OWN_NAMES)
    assert_valid_cuda(NEWER_ATOMICS)
    assert_valid_cuda(KEYWORDS)
