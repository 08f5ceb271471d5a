"""cupy/complex.cuh and cuComplex.h, against NumPy."""

import importlib.util

import numpy as np
import pytest
from dialect import Tables, assert_valid_cuda
from numpy.testing import assert_allclose

import headrace as hr

TABLES = Tables("#include <cupy/complex.cuh>\n")
NAMES = "exp expm1 log log10 log1p sqrt sin cos tan sinh cosh tanh conj abs real imag"
INVERSES = "sin cos tan sinh cosh tanh"
OF_ONE = {f"{name}(x)": getattr(np, name) for name in NAMES.split()} | {
    f"a{name}(x)": getattr(np, f"arc{name}") for name in INVERSES.split()
}
# CuPy's own header, which a GPU uses where it is installed, takes no operands of mixed types.
OF_TWO = {
    "x * y - y.real()": lambda x, y: x * y - y.real,
    "x / y": np.divide,
    "y.imag() / x + y": lambda x, y: y.imag / x + y,
    "pow(x, y)": np.power,
    "pow(x, decltype(x.real())(-3))": lambda x, y: x**-3,
    "arg(x) * norm(y)": lambda x, y: np.angle(x) * abs(y) ** 2,
    "x < y ? x : y": np.minimum,
}
TYPES = {kind: TABLES.add(kind, kind, OF_ONE | OF_TWO) for kind in (np.complex64, np.complex128)}


@pytest.mark.parametrize("kind", TYPES)
def test_functions_match_numpy(compiler, kind):
    x, y = np.random.default_rng(1).normal(size=(2, 200)).view(complex).astype(kind)
    # Both sides of each branch cut.
    x[:8] = [complex(a, b) for far in (3, -3) for z in (0.0, -0.0) for a, b in [(far, z), (z, far)]]
    found = TABLES.evaluate(compiler, TYPES[kind], x, y)
    x, y, tolerance = x.astype(complex), y.astype(complex), 100 * np.finfo(kind).eps
    expected = {text: function(x) for text, function in OF_ONE.items()}
    if compiler == "cuda" and importlib.util.find_spec("cupy"):
        expected["log1p(x)"] = np.log1p(x + 0j)  # CuPy's header drops the sign of a zero.
    for text, values in expected.items():
        assert_allclose(found[text], values, tolerance, err_msg=text)
    for text, function in OF_TWO.items():
        assert_allclose(found[text], function(x, y), tolerance, err_msg=text)


def test_the_host_takes_operands_of_mixed_types(host):
    code = """#include <cupy/complex.cuh>
        __global__ void k(complex<float>* x) { *x = 0.5 / *x + pow(*x, -3) * 2 - 2; }"""
    x = np.array([1 + 2j], np.complex64)
    expected = 0.5 / x + x**-3 * 2 - 2
    hr.RawKernel(code, "k")(1, 1, (x,))
    assert_allclose(x, expected, 1e-6)


def test_large_operands_do_not_overflow(compiler):
    x, y = np.array([3e30 + 4e30j, -2e38 - 2e38j]), np.array([1e30 - 2e30j, 1e38j])
    found = TABLES.evaluate(compiler, TYPES[np.complex64], x, y)
    for text, expected in {"x / y": x / y, "sqrt(x)": np.sqrt(x), "log(x)": np.log(x)}.items():
        assert_allclose(found[text], expected, 1e-6, err_msg=text)


CU_COMPLEX = r"""
#include <cuComplex.h>
__global__ void combine(const cuDoubleComplex* in, cuComplex* out) {
    const cuDoubleComplex a = in[0], b = in[1];
    out[0] = cuComplexDoubleToFloat(cuCfma(cuCdiv(a, b), cuConj(a), b));
    out[1] = cuCsubf(make_cuComplex(cuCabs(a), cuCimag(b)), out[0]);
#ifdef TRANSLATED
    out[2] = exp(out[0]) * 2.0f;
#endif
}"""
TRANSLATED = {"translate_cucomplex": True, "options": ("-DTRANSLATED",)}


@pytest.mark.parametrize("settings", [{}, TRANSLATED], ids=["plain", "translated"])
def test_cucomplex(device, settings):
    a, b = operands = np.array([3 + 4j, 1 - 2j])
    out = np.zeros(3, np.complex64)
    hr.RawKernel(CU_COMPLEX, "combine", **settings)(1, 1, (operands, out))
    first = a / b * a.conjugate() + b
    assert_allclose(out, [first, 5 - 2j - first, 2 * np.exp(first) if settings else 0], 1e-5)


def test_the_sources_are_valid_cuda():
    assert_valid_cuda(TABLES.code)
    assert_valid_cuda(CU_COMPLEX)
    assert_valid_cuda(CU_COMPLEX, **TRANSLATED)
