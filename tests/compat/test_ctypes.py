"""Calls of ctypes functions from compiled code, arrays at addresses, and `_LAPACK`."""

import ctypes
import ctypes.util
from ctypes import CFUNCTYPE, POINTER, c_double, c_float, c_int, c_int8, c_size_t, c_void_p

import numpy as np
import pytest

from loopwright import custom_jvp, grad, njit
from loopwright.compat.callbacks import carray, farray
from loopwright.compat.lapack import _LAPACK
from loopwright.errors import UnsupportedError

LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
LIBC = ctypes.CDLL(None)
DOUBLES = POINTER(c_double)


def declared(function, restype, *argtypes):
    function.restype, function.argtypes = restype, list(argtypes)
    return function


cos = declared(LIBM.cos, c_double, c_double)
ldexpf = declared(LIBM.ldexpf, c_float, c_float, c_int)
modf = declared(LIBM.modf, c_double, c_double, DOUBLES)
memmove = declared(LIBC.memmove, c_void_p, c_void_p, c_void_p, c_size_t)
memchr = declared(LIBC.memchr, c_void_p, c_void_p, c_int, c_size_t)


def test_numbers_go_in_and_come_out_as_in_python():
    @njit
    def f(x, k):
        return cos(x), LIBM.cos(k), ldexpf(x, -k), modf(x, np.empty(1).ctypes.data_as(DOUBLES))

    got, wanted = f(1.3, 3), f.py_func(1.3, 3)
    assert got == wanted
    assert {type(each) for each in got} == {float}


def test_a_function_may_be_an_argument():
    @njit
    def apply(function, x):
        return function(x)

    halve = CFUNCTYPE(c_double, c_double)(lambda x: x / 2)
    double = CFUNCTYPE(c_double, c_double)(lambda x: x * 2)
    narrow = CFUNCTYPE(c_int8, c_double)(lambda x: -int(x))
    for function in (cos, halve, double, narrow, halve):
        assert apply(function, 3.0) == function(3.0)


def test_a_changed_prototype_is_followed():
    labs = declared(LIBC["labs"], ctypes.c_long, ctypes.c_long)
    f = njit(lambda x: labs(x))
    assert f(-257) == 257
    labs.restype = c_int8
    assert f(-257) == 1


def test_cached_code_holds_no_address():
    def caller(function):
        return njit(lambda x: function(x))

    first, second = (CFUNCTYPE(c_int, c_int)(lambda x, k=k: x + k) for k in (1, 2))
    assert [caller(each)(10) for each in (first, second)] == [11, 12]


def test_the_callee_reads_and_writes_arrays():
    @njit
    def f(a):
        total = 0.0
        for i in range(len(a)):
            source, target = np.full(2, a[i] + 1), np.zeros(2)
            memmove(target.ctypes, source.ctypes.data, 16)
            before = a[i]
            memmove(a[i:].ctypes.data, (target * 2).ctypes, 8)
            total += target[1] + a[i] - before
        return total

    a, same = np.arange(50.0), np.arange(50.0)
    assert f(a) == f.py_func(same)
    assert np.array_equal(a, same)


def test_an_array_outlives_the_taking_of_its_address():
    def second(address):
        return address + 8

    @njit
    def f(n):
        source = np.arange(n) * 1.5
        address = second(source.ctypes.data)
        source[1] = 7.0
        other, target = np.full(n, -1.0), np.zeros(2)
        memmove(target.ctypes, address, 16)
        return target, other

    assert f(100)[0].tolist() == [7.0, 3.0]


def test_an_address_that_goes_straight_to_the_callee_pins_nothing():
    @njit
    def f(a):
        memmove(a.ctypes.data, (a + 1).ctypes.data, 8)

    report = f.explain(np.zeros(9))
    assert "lw.expose" in report.mlir("frontend")
    assert "lw.expose" not in report.mlir("lower")


def test_a_null_result_is_none():
    f = njit(lambda a, byte: memchr(a.ctypes, byte, len(a)))
    a = np.arange(9, dtype=np.uint8)
    assert (f(a, 4), f(a, 20)) == (a.ctypes.data + 4, None)


def test_a_callback_may_run_compiled_code():
    inner = njit(lambda x: np.arange(x).sum())
    callback = CFUNCTYPE(c_double, c_double)(lambda x: inner(x))
    assert njit(lambda x: callback(x) + callback(x + 1))(4.0) == 16


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: LIBM.tan(x), "no `argtypes`"),
        (lambda x: ldexpf(x, x), "passed for a C integer"),
        (lambda x: cos(x, x), "differ in number"),
        (lambda x: modf(x, np.empty(1, np.int8).ctypes), "pointer to int8"),
        (lambda x: memchr(np.empty(1), 0, 1), "not supported as a pointer"),
    ],
)
def test_refusals(function, cause):
    with pytest.raises(UnsupportedError, match=cause):
        njit(function)(1.0)


@pytest.mark.parametrize(
    "function", [lambda x: cos(x), lambda x: carray(np.full(1, x).ctypes.data, 1, "f8")[0]]
)
def test_no_derivative_is_lost(function):
    with pytest.raises(UnsupportedError, match="derivative"):
        grad(function)(1.0)


def test_a_c_function_can_be_given_a_derivative():
    wave = custom_jvp(lambda x: cos(x))
    wave.defjvp(lambda xs, dxs: (wave(xs[0]), -np.sin(xs[0]) * dxs[0]))
    assert grad(lambda x: wave(x) * x)(2.0) == pytest.approx(np.cos(2) - 2 * np.sin(2))


def test_an_array_at_an_address_may_be_any_other():
    def shift(target, source):
        for i in range(len(target) - 1):
            target[i + 1] = source[i] + 1

    def alias(a):
        return carray(a.ctypes.data, len(a), np.float64)

    @njit
    def f(given, address, n):
        own = np.zeros(n)
        shift(own, alias(own))
        shift(given, carray(address, n, np.float64))
        small = np.zeros(2)
        view = alias(small)
        small[0] = 1.0
        view[0] += 2.0
        return own, small[0]

    given = np.zeros(3000)
    own, first = f(given, given.ctypes.data, len(given))
    assert np.array_equal(own, np.arange(3000))
    assert np.array_equal(given, own)
    assert first == 3


def test_an_array_at_an_address_can_be_returned():
    f = njit(lambda address: (farray(address, (2, 3), np.complex128), carray(address, 4, "i8")[1:]))
    memory = np.arange(6) * (1 + 2j)
    for got, wanted in zip(f(memory.ctypes.data), f.py_func(memory.ctypes.data), strict=True):
        assert np.array_equal(got, wanted)
        assert (got.strides, got.ctypes.data) == (wanted.strides, wanted.ctypes.data)


@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
def test_lapack_solves_in_place(dtype):
    gesv = _LAPACK().numba_xgesv(np.dtype(dtype))

    @njit
    def solve(a, b):
        n, pivots = len(a), np.empty(len(a), np.int32)
        return gesv(ord("d"), n, b.shape[1], a.ctypes, n, pivots.ctypes, b.ctypes, n)

    real, imaginary = np.random.default_rng(0).normal(size=(2, 9, 11))
    numbers = (real + 1j * imaginary if dtype is np.complex64 else real).astype(dtype)
    a, b = np.asfortranarray(numbers[:, :9]), np.asfortranarray(numbers[:, 9:])
    wanted = np.linalg.solve(a, b)
    assert solve(a, b) == 0
    np.testing.assert_allclose(b, wanted, rtol=1000 * np.finfo(dtype).eps)
    a[:], before = 1, b.copy()
    assert solve(a, b) == 2
    assert np.array_equal(b, before)
