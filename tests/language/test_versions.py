"""What differs between versions of Python and NumPy, or between x86 and Arm.

Each case is compared with whichever is running; `make matrix` runs them on the others.
"""

import cmath
import itertools
import math
import operator

import numpy as np
import pytest

from tests.support.data import given
from tests.support.oracle import assert_agrees
from tests.support.remarks import verdicts

_PARTS = (0.0, -0.0, 1.5, -0.3, 1e200, -1e200, math.inf, -math.inf, math.nan)
_COMPLEX = [complex(*parts) for parts in itertools.product(_PARTS, repeat=2)]
_ZEROS = np.array(list(itertools.product((0.0, -0.0, 1.0, -1.0, np.nan), repeat=2)) * 3).T
_BYTES = np.array([1, 200], np.uint8)
#: Rounding this to a float64 first changes which float32 is nearest.
_ROUNDS_TWICE = 2**60 + 2**36 + 1


def every(*pools):
    return [given(*arguments) for arguments in itertools.product(*pools)]


def call(function, *arguments):
    return function(*arguments)


@pytest.mark.parametrize("function", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_complex_arithmetic_with_zeros_and_infinities(function):
    reals = [*_PARTS, 0, -2, np.float64(-0.0), np.float64(np.inf)]
    assert_agrees(call, *every([function], _COMPLEX, [*_COMPLEX, *reals]))
    assert_agrees(call, *every([function], [*_PARTS, 0, True], _COMPLEX))


COMPLEX = {
    "branch cut": lambda z: cmath.sqrt(1 - z * z),
    "literals": lambda z: (z + 1, 2.0 * z, z / 4, 1j * z, -0.0 - z),
    "reciprocal": lambda z: 1 / z,
    "real or complex": lambda z: (z.real if z.imag > 0 else z) * z - (1 if z.real else 1j),
    "product": lambda z: math.prod((z, 2.0, z)),
    "square": lambda z: z**2,
    "powers": lambda z: (z**5, z ** int(z.real == 1.5)),
    "phase": cmath.phase,
}


@pytest.mark.parametrize("name", COMPLEX)
def test_functions_of_a_complex_number(name):
    assert_agrees(call, *every([COMPLEX[name]], [*_COMPLEX, 1e200 + 1e-200j]))


def test_a_loop_over_python_complex_numbers_is_vectorised():
    def cubes(xs, ys):
        for i in range(len(xs)):
            z = complex(xs[i], ys[i])
            z = z * z * z
            xs[i], ys[i] = z.real, z.imag

    maker = given(np.real(_COMPLEX), np.imag(_COMPLEX))
    assert "vectorised" in verdicts(assert_agrees(cubes, maker).explain(*maker()), "for i")


SUMS = {
    "floats": lambda n: sum(0.1 * k for k in range(n)),
    "ints among floats": lambda n: sum(0.1 * k if k % 3 else k for k in range(n)),
    "cancelling": lambda n: (sum((1e20, n, -1e20)), sum((1e20, n > 0, 0.5, -1e20))),
    "from a bool": lambda n: sum((0.1 for _ in range(n)), False),
    "complex": lambda n: sum(0.1 * k + 0.7j for k in range(n)),
    "reals among complex": lambda n: sum((1e20 + 1e20j, n, 0.5, np.float64(n), 1j, -1e20 - 1e20j)),
    "floats then complex": lambda n: sum(0.1 if k < 20 else 0.1 + 0.3j for k in range(n)),
    "then NumPy's": lambda n: sum(0.1 if k != 20 else np.float64(0.1) for k in range(n)),
    "then NumPy's complex": lambda n: sum(0.1j if k != 20 else np.complex128(1) for k in range(n)),
    "zeros": lambda n: (sum((-0.0, -0.0), -0.0), sum((0.5 * n, n), complex(0.0, -0.0))),
    "infinite": lambda n: (sum((1e308, 1e308, 0.1 * n)), sum((1e308j, 1e308j, 0.1 * n))),
}


@pytest.mark.parametrize("name", SUMS)
def test_sum(name):
    assert_agrees(SUMS[name], *every(range(0, 100, 5)))


INTEGERS = {
    "where": lambda a, n: np.where(a > 1, a, n),
    "where, first": lambda a, n: np.where(a > 1, n, a),
    "where, literal": lambda a, n: np.where(a > 1, a, -1),
    "where, huge": lambda a, n: np.where(a > 1, a * 0.5, 2**70),
    "clip": lambda a, n: np.clip(a, -1, n),
}


@pytest.mark.parametrize("name", INTEGERS)
def test_python_ints_that_do_not_fit_an_array(name):
    arrays = _BYTES, _BYTES[:0], _BYTES.astype(np.float32)
    assert_agrees(INTEGERS[name], *every(arrays, (7, 300, -1, _ROUNDS_TWICE)))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_ties_between_zeros(dtype):
    def ties(x, y):
        scalars = np.empty_like(x)
        for i in range(len(x)):
            scalars[i] = np.maximum(x[i], y[i])
        clipped = np.clip(x, 0.0, 1.0), np.clip(x, -1.0, -0.0), np.clip(x, y, 1.0), x.clip(-1.0, y)
        skipping = np.fmax(x, y) + 0.0, np.fmin(x, y) + 0.0
        return scalars, np.minimum(x, y), np.maximum(x, 0.0), clipped, skipping

    assert_agrees(ties, given(*_ZEROS.astype(dtype)))


@pytest.mark.parametrize("source", [np.float64, np.float32])
def test_casts_of_floats_that_do_not_fit(source):
    def narrow(x):
        signed = np.int8(x), np.int16(x), np.int32(x)
        return signed, np.uint8(x), np.uint16(x), np.uint32(x)

    sizes = [0.5, 1, 300, 7e4, 2**31, 3e9, 2**32, 5e9, 2**63, 1e19, 2**64, np.inf, np.nan]
    floats = np.array([*sizes, *np.negative(sizes)], source)
    assert_agrees(narrow, *every(floats))
    assert_agrees(lambda a: (a.astype(np.int64), a.astype(np.uint64)), given(floats))


_ROOTED = np.array([-0.0, 0.0, 4.0, -4.0, -np.inf, np.inf])
POWERS = {
    "float": (_ROOTED, (0.5, 2.0, -1.0, 0.0, np.float64(0.5))),
    "float32": (_ROOTED.astype(np.float32), map(np.float64, (0.5, 2, 1, 0, -1, 3))),
    "bytes": (_BYTES, (np.int64(2), np.int64(3), np.float32(2), 2)),
    "truths": (_BYTES > 1, (2, 3, 2.0)),
}


@pytest.mark.parametrize("name", POWERS)
def test_powers_of_an_array_with_special_exponents(name):
    array, exponents = POWERS[name]
    assert_agrees(lambda a, p: a**p, *every([array], exponents))


def test_powers_of_an_array_with_literal_exponents():
    def powers(a, truths):
        roots = a**0.5, np.power(a, 0.5), np.float_power(a, 0.5), a ** (0.5 if truths[1] else 2)
        return roots, truths**2, truths**2.0, (a[:4] + 0j) ** 0.5

    assert_agrees(powers, given(_ROOTED, _BYTES > 1))


def test_the_truth_of_an_empty_array():
    assert_agrees(lambda a: 1 if a > 0 else 2, given([0]), given([1]), given([2]))


def test_numpys_bool_as_an_integer():
    assert_agrees(lambda flag: (3, 4)[flag], given(np.True_))
    assert_agrees(lambda flag: len(range(flag)), given(np.True_))
