"""A signature or `locals=` converts, in the same way whether the function is compiled or not."""

import pickle

import numba
import numpy as np
import pytest

from loopwright import (
    PerformanceWarning,
    float32,
    float64,
    int32,
    int64,
    jit,
    njit,
    typeof,
    types,
    uint8,
    uint32,
    uint64,
)
from tests.support.oracle import assert_same


def both(function, *arguments):
    result = function(*arguments)
    assert_same(result, function.py_func(*arguments))
    return result


def same(x):
    return x


@pytest.mark.parametrize(
    ("signature", "given", "expected"),
    [
        ("float64(float64)", 3, 3.0),
        ("int64(float64)", -2.7, -2),
        ("i4(i8)", 2**31, -(2**31)),
        ("(uint8,)", np.int64(-1), 255),
        ("u8(i8)", -1, np.uint64(2**64 - 1)),
        ("f4(f8)", 0.1, np.float32(0.1)),
        ("b1(f8)", 0.5, True),
        ("c16(i8)", 2, 2 + 0j),
        ("UniTuple(f8, 2)(Tuple((i8, i1)))", (1.5, 200), (1.0, -56.0)),
        ("optional(f8)(optional(i8))", None, None),
        ("optional(f8)(optional(i8))", 2.5, 2.0),
        (int32(float64), 7.9, 7),
        ((float64,), True, 1.0),
        (numba.int16(numba.float64), 7.9, 7),
        (numba.types.UniTuple(numba.f8, 2)(numba.types.UniTuple(numba.i8, 2)), (1, 2), (1.0, 2.0)),
    ],
)
def test_arguments_and_results_are_converted(signature, given, expected):
    assert_same(both(njit(signature)(same), given), expected)


@njit("i4(i8[:])")
def random_word(state):
    state[0] = (state[0] * 1664525 + 1013904223) & 0xFFFFFFFF
    return state[0]


@njit("f4(i8[:])")
def random_fraction(state):
    return abs(float(random_word(state)) / 0x7FFFFFFF)


def test_a_helper_converts_too():
    @njit
    def draw(state, n):
        return [random_fraction(state) for _ in range(n)]

    drawn = draw(np.array([5]), 200)
    state = np.array([5])
    assert drawn == [random_fraction.py_func(state) for _ in range(200)]
    assert 0.9 < max(drawn) <= 1


def test_the_signature_that_fits_best_is_chosen():
    @njit(["f4(f4[:], f4)", "f8(f8[:], f8)", "i8(i8[:], i8)"])
    def scaled(a, by):
        return a[0] * by

    assert_same(both(scaled, np.ones(1, np.float32), 0.1), np.float32(0.1))
    assert both(scaled, np.ones(1), 0.1) == 0.1
    assert both(scaled, np.ones(1, int), 2.5) == 2


def test_a_wider_type_of_the_same_kind_fits_better_than_another_kind():
    fast = njit(["c16(c16)", "f8(f8)", "i8(i8)"])(same)
    assert_same(both(fast, np.int32(3)), 3)
    assert_same(both(fast, np.float32(3)), 3.0)


def test_a_python_float_still_raises_and_keeps_its_precision_beside_float32():
    with pytest.raises(ZeroDivisionError):
        njit("f8(f8)")(lambda x: 1 / x)(0)
    assert both(njit("f8(f4[:], f8)")(lambda a, x: a[0] * x), np.ones(1, np.float32), 0.1) == 0.1


def totals(a):
    total, word = 0, 1
    for i in range(len(a)):
        total += a[i]
        word = word * 1103515245 + i
    if (third := total / 3) > 0:
        return total, word, third
    return total, word, third


@pytest.mark.parametrize("declared", [(float64, uint32, float32), ("f8", "u4", "f4")])
def test_locals_convert_every_assignment(declared):
    names = dict(zip(("total", "word", "third"), declared, strict=True))
    a = np.full(100, 0.1, np.float32)
    total, word, third = both(njit(locals={**names, "i": uint8})(totals), a)
    expected = 1
    for i in range(100):
        expected = (expected * 1103515245 + i) % 2**32
    assert (total, word) == (sum(a.tolist()), expected)
    assert_same(third, np.float32(total / 3))


def test_a_function_that_is_split_converts_as_well():
    @jit("i8(f8)", locals={"low": uint8})
    def logged(n):
        with open(__file__):
            low = 0
        for i in range(int(n)):
            low += i
        return low / 2

    with pytest.warns(PerformanceWarning):
        assert logged(100) == 4950 % 256 // 2


def test_defaults_closures_and_pickles_keep_the_conversions():
    offset = 0.5

    @njit("i8(i8, f8)")
    def shifted(x, by=1):
        """Its text."""
        return (x + offset) * by

    assert (shifted(2.9), shifted(2.9, by=3), shifted.__doc__) == (2, 7, "Its text.")
    assert pickle.loads(pickle.dumps(shifted))(2.9, 3) == 7


def test_type_objects_are_casts_and_dtypes():
    @njit
    def casts(x, n):
        out = np.zeros(2, float32)
        out[0] = x
        return int32(x), uint8(n), uint64(-n), types.float32(n), out.astype(int64), out

    assert both(casts, 2.7, 300)[:3] == (2, 44, 2**64 - 300)


def test_a_cast_follows_the_global_that_names_it():
    def made(kind):
        return njit(lambda x: kind(x))

    assert (made(uint8)(300), made(int32)(300)) == (44, 300)


def test_types_of_values():
    assert typeof(np.zeros((2, 3), np.float32)) == float32[:, ::1] == types.Array(float32, 2, "C")
    assert typeof(np.zeros((2, 3), order="F")).layout == float64[::1, :].layout == "F"
    assert typeof((1, 2)) == types.UniTuple(int64, 2)
    assert typeof((1, 2.0)) == types.Tuple([int64, float64])


@pytest.mark.parametrize("signature", ["f8(f8, f8)", "f8(flaot64)", "f8(", "__import__('os')"])
def test_a_bad_signature_is_named(signature):
    with pytest.raises(TypeError, match="signature"):
        njit(signature)(same)
