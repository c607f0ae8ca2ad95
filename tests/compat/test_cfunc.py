"""`cfunc`: compiled functions that C calls, and their pointers."""

import ctypes
import math
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from loopwright import backend, njit
from loopwright.compat.callbacks import carray, cfunc, farray
from loopwright.errors import UnsupportedError
from loopwright.stdlib.types import (
    CPointer,
    boolean,
    complex128,
    float32,
    float64,
    int8,
    int32,
    int64,
    uint8,
    void,
    voidptr,
)

DOUBLES = CPointer(float64)
TABLE = np.array([1.0, 2.0, 4.0])
NAMES = ["a", "bc"]


def directly(function, *arguments):
    """The result of a call through C, which must run no Python code."""
    frames, call = [], function.ctypes
    sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame.f_code.co_name))
    try:
        return call(*arguments)
    finally:
        sys.setprofile(None)
        assert not frames


def pointer(array):
    return array.ctypes.data_as(ctypes.POINTER(np.ctypeslib.as_ctypes_type(array.dtype)))


@pytest.fixture
def unraisable(monkeypatch):
    errors = []
    monkeypatch.setattr(sys, "unraisablehook", lambda event: errors.append(event.exc_value))
    return errors


@cfunc("float64(float64)")
def bell(x):
    return math.exp(-x * x)


def test_the_object():
    assert (bell.__name__, bell(1), directly(bell, 1)) == ("bell", math.exp(-1), math.exp(-1))
    assert ctypes.cast(bell.ctypes, ctypes.c_void_p).value == bell.address


def test_scipy_calls_it():
    scipy = pytest.importorskip("scipy")

    @cfunc(int32(DOUBLES, int64, DOUBLES, voidptr))
    def spread(values, count, result, _):
        window = carray(values, count)
        result[0] = window.max() - window.min()
        return 1

    wanted = scipy.integrate.quad(bell.py_func, 0, 3)
    assert scipy.integrate.quad(bell.ctypes, 0, 3) == wanted
    assert scipy.integrate.quad(scipy.LowLevelCallable(bell.ctypes), 0, 3) == wanted
    image = np.random.default_rng(0).random((6, 7))
    got = scipy.ndimage.generic_filter(image, scipy.LowLevelCallable(spread.ctypes), 3)
    assert np.array_equal(got, scipy.ndimage.generic_filter(image, np.ptp, 3))


def test_narrow_numbers_are_converted():
    @cfunc(int8(int8, uint8, boolean, float32))
    def mix(a, b, flag, x):
        return a * b + x if flag else a

    for arguments in ((-3, 200, True, 0.5), (-3, 200, False, 0.5)):
        assert directly(mix, *arguments) == mix(*arguments)


def test_pointers_may_alias():
    @cfunc(void(DOUBLES, DOUBLES, int64))
    def count(target, source, n):
        for i in range(n // 2):
            target[i] = source[i] + target[-1]
        into, out_of = carray(target, n), carray(source, (n,))
        for i in range(n // 2, n):
            into[i] = out_of[i] + source[0]

    a = np.ones(4001)
    directly(count, pointer(a[1:]), pointer(a), 4000)
    assert np.array_equal(a, np.arange(1, 4002))


def test_arrays_at_a_void_pointer():
    @cfunc(float64(voidptr, CPointer(int32)))
    def corner(data, shape):
        sizes = shape[0], shape[1]
        shape[0] = 2**32 + 5
        return carray(data, sizes, np.float32)[1, 0] * 10 + farray(data, sizes, np.float32)[1, 0]

    data = np.arange(6, dtype=np.float32)
    for call in (corner, lambda *given: directly(corner, *given)):
        shape = np.array([2, 3], np.int32)
        assert call(data.ctypes.data, pointer(shape)) == 31
        assert shape[0] == 5


def test_carray_checks_its_dtype():
    data = np.zeros(2)
    with pytest.raises(TypeError, match="needs a dtype"):
        carray(data.ctypes.data, 2)
    with pytest.raises(TypeError, match="to float64, not to int8"):
        carray(pointer(data), 2, np.int8)


def test_it_allocates_recurses_and_reads_global_arrays_on_any_thread():
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    @cfunc("float64(int64)")
    def work(n):
        items = [fibonacci(k) for k in range(n)]
        return np.cumsum(np.array(items) * TABLE[n % 3])[-1]

    assert directly(work, 9) == work(9)
    sizes = [*range(1, 15)] * 20
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(work.ctypes, sizes)] == [*map(work, sizes)]


def test_it_calls_python_and_c(capsys):
    other = bell.ctypes

    @cfunc(float64(DOUBLES), nopython=True)
    def noisy(p):
        print(carray(p, 2))
        return other(p[1])

    assert noisy.ctypes(pointer(np.array([1.0, 2.0]))) == bell(2)
    assert capsys.readouterr().out == "[1. 2.]\n"


def test_an_exception_is_unraisable_and_gives_zero(unraisable):
    @cfunc("float64(int64)")
    def pick(i):
        try:
            return 1 / i + np.ones(i + 1)[3]
        except ZeroDivisionError:
            return -1

    @cfunc("int32()")
    def never():
        raise KeyError("no")

    assert [directly(pick, 4), directly(pick, 0), pick.ctypes(1), never.ctypes()] == [
        1.25,
        -1,
        0,
        0,
    ]
    assert [type(error) for error in unraisable] == [IndexError, KeyError]


def test_a_global_list_goes_through_python(unraisable):
    length = cfunc("int32(int64)", nopython=True)(lambda i: len(NAMES[i]))
    assert [length.ctypes(i) for i in range(3)] == [1, 2, 0]
    assert [type(error) for error in unraisable] == [IndexError]


def test_what_does_not_compile_runs_in_python_unless_nopython():
    def size(p):
        return sys.getsizeof(p[0])

    assert cfunc(int64(DOUBLES))(size).ctypes(pointer(TABLE)) == sys.getsizeof(1.0)
    with pytest.raises(UnsupportedError):
        cfunc(int64(DOUBLES), nopython=True)(size)


def test_compiled_code_calls_it():
    @cfunc(int32(DOUBLES, int32))
    def take(p, i):
        p[i] += 1
        return p[i]

    @njit
    def f(callback, x):
        a = np.full(3, x)
        return take(a.ctypes, 1), a[1], callback(x)

    assert f(bell, 2.5) == f.py_func(bell, 2.5) == (3, 3.5, bell(2.5))


def test_code_is_reused_and_globals_are_frozen(monkeypatch):
    def scaled(weights):
        return cfunc("float64(int64)")(lambda i: weights[i])

    first = scaled(TABLE)
    monkeypatch.delattr(backend, "compile_program")
    second = scaled(-TABLE)
    assert (directly(first, 2), directly(second, 2)) == (4, -4)


@pytest.mark.parametrize("signature", [complex128(float64), (float64,), "float64(float64, int8)"])
def test_bad_signatures(signature):
    with pytest.raises(TypeError):
        cfunc(signature)(lambda x: x)
