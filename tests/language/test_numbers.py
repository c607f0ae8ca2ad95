"""Operators and functions of numbers, over ordinary and awkward values of every type."""

import cmath
import itertools
import math
import operator
import warnings

import numpy as np
import pytest

from loopwright import UnsupportedError
from tests.support.oracle import (
    assert_agrees,
    assert_same,
    assert_same_outcome,
    compiled,
    outcome_of,
)

_REALS = (0.0, -0.0, 1.0, -1.0, 0.3, -2.5, 7.0, 1e-300, 1e300, 710.0, math.inf, -math.inf, math.nan)
_INTEGERS = (0, 1, -1, 2, 7, -9, 63, 64, 200, 2**31, -(2**63), 2**63 - 1)
_COMPLEX = (0j, 1 + 0j, -2.5j, 0.3 - 0.9j, -3 + 4j, 800 + 1j, complex(math.inf, 1), 1e-310j)


def values_of(kind):
    category = np.dtype(kind).kind
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if category in "iu" and kind is not int:
            return list(np.array(_INTEGERS).astype(kind))
        pool = {"b": (False, True), "i": _INTEGERS, "f": _REALS, "c": _COMPLEX}[category]
        return [kind(value) for value in pool]


def call(function, *arguments):
    return function(*arguments)


def assert_agrees_on(function, *pools, skip=lambda *_: False):
    fast = compiled(call)
    for arguments in itertools.product(*pools):
        if skip(*arguments):
            continue
        expected = outcome_of(call, (function, *arguments))
        actual = outcome_of(fast, (function, *arguments))
        is_long = type(expected.result) is int and not -(2**63) <= expected.result < 2**63
        if not (is_long and isinstance(actual.error, OverflowError)):
            try:
                assert_same_outcome(actual, expected)
            except AssertionError as error:
                raise AssertionError(f"{function.__name__}{arguments}") from error


PAIRS = [
    *((int, int), (float, float), (int, float), (bool, int), (np.int64, np.int64)),
    *((np.uint8, int), (np.int8, np.uint32), (np.uint64, np.int64), (np.float32, float)),
    *((np.float64, int), (np.bool_, np.bool_), (complex, complex), (np.complex128, float)),
]
OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "and_", "lt", "eq")


def _is_beyond_us(function, x, y):
    """Python would need minutes, or gives a complex number where we raise."""
    if function in (operator.pow, operator.lshift) and type(x) in (int, bool) and type(y) is int:
        return abs(y) > 300
    is_plain = type(x) in (int, float) and type(y) is float
    return function is operator.pow and is_plain and x < 0 and math.isfinite(y) and y % 1 != 0


@pytest.mark.parametrize("kinds", PAIRS, ids=lambda kinds: "-".join(k.__name__ for k in kinds))
def test_binary_operators(kinds):
    for function in (getattr(operator, name) for name in OPERATORS):
        pools = map(values_of, kinds)
        assert_agrees_on(function, *pools, skip=lambda x, y: _is_beyond_us(function, x, y))


@pytest.mark.parametrize("kind", [int, float, bool, np.int8, np.uint64, np.float32])
def test_conversions(kind):
    for function in (int, float, bool, complex, abs, round, np.uint8, np.float32, math.floor):
        is_open = function is np.uint8 and kind is np.float32
        assert_agrees_on(function, values_of(kind), skip=lambda x: is_open and not 0 <= x < 256)


ONE_REAL = (
    *("sqrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "erf", "erfc"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh"),
    *("atanh", "fabs", "ceil", "trunc", "degrees", "radians", "isnan", "isinf", "isfinite"),
    *("gamma", "lgamma", "modf", "frexp", "ulp"),
)
_SPREAD = np.random.default_rng(0).random(60) ** 3 * 150


@pytest.mark.parametrize("name", ONE_REAL)
def test_math_of_one_float(name):
    assert_agrees_on(getattr(math, name), [*_REALS, *_SPREAD.tolist(), 5.0, 23.0, 24.0])


@pytest.mark.parametrize(
    "name",
    ["atan2", "copysign", "pow", "fmod", "remainder", "hypot", "log", "isclose", "nextafter"],
)
def test_math_of_two_floats(name):
    reals = [*_REALS, *_SPREAD[:20].tolist()]
    assert_agrees_on(getattr(math, name), reals, reals)


def test_math_of_integers():
    small = (0, 1, -4, 6, 20, 21, 66)
    for function in (math.gcd, math.lcm, math.comb, math.perm, divmod, min, max):
        assert_agrees_on(function, small, small)
    assert_agrees_on(math.isqrt, [*small, 2**62 - 1, 2**63 - 1, 94906267**2 - 1])
    assert_agrees_on(math.factorial, small)
    assert_agrees_on(math.ldexp, _REALS, (0, 5, -1074, 2000))
    assert_agrees_on(pow, (3, -5, 2**62), (0, 77, -1), (7, 2**61 - 1, -11, 0))
    assert_agrees_on(round, (2.675, -0.5, 1e300), (0, 2, -1))


@pytest.mark.parametrize(
    "name", ["exp", "log", "sqrt", "sin", "cos", "sinh", "cosh", "tan", "acos", "polar", "isinf"]
)
def test_cmath(name):
    spread = (_SPREAD[:20] / 30 - 1 + 1j * (_SPREAD[20:40] / 50 - 1)).tolist()
    assert_agrees_on(getattr(cmath, name), [*_COMPLEX, *spread])


def test_a_number_is_viewed_as_another_of_its_size():
    def bits(x):
        whole = x.view(np.int32)
        return whole, whole.view("uint32"), (whole + 1).view(np.float32), np.float64(x).view(int)

    assert_agrees_on(bits, [np.float32(x) for x in (1.5, -0.0, -3e38, 1e-45)])
    with pytest.raises(UnsupportedError, match="of its own size"):
        compiled(lambda x: x.view(np.int64))(np.float32(1))


def test_methods_of_numbers():
    assert_agrees_on(lambda n: (n.bit_length(), n.bit_count(), n.real), _INTEGERS[:-2])
    assert_agrees_on(lambda x: (x.is_integer(), x.conjugate(), x.imag), _REALS)
    assert_agrees_on(lambda z: (z.conjugate(), z.real, z**2, z**5), _COMPLEX[:6])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_scalar_square_is_the_c_librarys_and_not_a_product(dtype):
    def squares(a):
        out = np.empty_like(a)
        for i in range(len(a)):
            out[i] = a[i] ** 2
        return out

    a = np.exp(np.random.default_rng(0).normal(0, 8, 200_000)).astype(dtype)
    with np.errstate(all="ignore"):
        assert np.array_equal(compiled(squares)(a), squares(a))


def test_a_method_of_a_number_gives_no_array_without_axes():
    def reshaped(x):
        return x.reshape(()), x.transpose(), x.reshape(1)

    assert_agrees(reshaped, lambda: (np.float32(2),))


@pytest.mark.parametrize("kind", [np.uint8, np.uint16, np.uint32])
def test_a_literal_keeps_its_high_bit_beside_an_unsigned_number(kind):
    top = int(np.iinfo(kind).max)

    def clipped(is_bright, pixel, offset):
        x = top if is_bright else pixel
        return x, x + offset, x < offset

    assert compiled(clipped)(True, kind(7), 3) == (top, top + 3, False)
    assert compiled(clipped)(False, kind(7), 3) == (7, 10, False)


def test_literals_beside_a_float_stay_distinct_when_integers_join_them():
    def ordered(n, x, is_set):
        return sorted([-1 if is_set else n, False if is_set else x, 1])

    assert_same(compiled(ordered)(np.int64(3), -1.5, False), [-1.5, 1, np.int64(3)])
    assert_same(compiled(ordered)(np.int64(3), -1.5, True), [-1, False, 1])


def test_a_large_uint64_passes_through_a_variable_that_may_be_an_int():
    def chosen(large, small, n):
        x = large if large else small
        if n:
            x = n if n > 0 else np.int8(n)
        return x

    large = np.uint64(2**63 + 1)
    assert_same(compiled(chosen)(large, np.uint8(7), 0), large)
