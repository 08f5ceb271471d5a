"""Kernels that several tests use. A module compiles once for each device."""

import headrace as hr

COMMON = hr.RawModule(
    code=r"""
__global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

__global__ void copy(const float* from, float* to, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = from[i];
}

__global__ void add(float* x, float amount, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] += amount;
}

// Takes some milliseconds before it reads, so that whatever is not ordered behind it overtakes it.
__global__ void slow_copy(const float* from, float* to, int n) {
    volatile float sink = 0;
    for (int i = 0; i < 2000000; ++i) sink = sink + 1;
    for (int i = 0; i < n; ++i) to[i] = ((const volatile float*)from)[i];
}
"""
)


def kernel(name):
    return COMMON.get_function(name)


def blocks(n):
    return (n + 255) // 256, 256
