"""Functions that run in vectors and must still give the C library's very bits."""

import math

import numpy as np
import pytest

from tests.support.data import given
from tests.support.oracle import assert_agrees
from tests.support.remarks import checked_report, said, verdicts

_RNG, _COUNT = np.random.default_rng(0), 20_000
_SPECIAL = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 5e-324, 1e-310, 1e154, 1.5e154, 1e308]
_NEAR_QUARTER_TURNS = _RNG.integers(-9999, 9999, _COUNT) * np.pi / 2
_NUMBERS = np.concatenate(
    [
        _RNG.uniform(-4, 4, 3 * _COUNT),
        _RNG.uniform(-760, 709, _COUNT),
        np.exp(_RNG.uniform(-60, 60, _COUNT)),
        1 + _RNG.normal(size=_COUNT) * 1e-7,
        _NEAR_QUARTER_TURNS,
        np.repeat(_SPECIAL, 9),
    ]
)

FUNCTIONS = {
    "exp": lambda x, y: math.exp(min(x, 709.78)),
    "log": lambda x, y: math.log(abs(x) + 5e-324),
    "sin": lambda x, y: math.sin(x if abs(x) < np.inf else 0.0),
    "cos": lambda x, y: math.cos(x if abs(x) < np.inf else 0.0),
    "square": lambda x, y: x**2,
    "cube": lambda x, y: x**3,
    "twelfth": lambda x, y: x**-12,
    "root": lambda x, y: x**0.5,
    "gravity": lambda x, y: x**-1.5,
    "remainder": lambda x, y: x % y,
    "distance": lambda x, y: x**2 + y**2 - (x - y) ** 2,
    "long sum": lambda x, y: x**2 + y**2 + x**3 + y**3 + x**4 + y**4 + x**5 + y**5 + x**6 + y**6,
    "comparison": lambda x, y: x**2 > x * x,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_bits_are_the_librarys(name):
    function = FUNCTIONS[name]

    def apply(xs, ys, out):
        for i in range(len(xs)):
            out[i] = function(xs[i], ys[i])

    maker = given(_NUMBERS, np.roll(_NUMBERS, 40), np.zeros(len(_NUMBERS)))
    assert "vectorised" in verdicts(assert_agrees(apply, maker).explain(*maker()), "for i")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_squares_and_remainders_in_a_recurrence(dtype):
    def chain(a, out):
        total = a[0]
        for i in range(len(a)):
            total = (total + a[i] ** 2) % 7
            out[i] = total + a[i] ** 2 * 0 + a[i - 1] ** 2

    values = np.exp(_RNG.normal(0, 4, 50_000)).astype(dtype)
    assert_agrees(chain, given(values, values))


@pytest.mark.parametrize("edge", [math.log(np.finfo(float).max), 2.0**512])
def test_overflow_begins_where_pythons_does(edge):
    numbers = [given(math.nextafter(edge, toward)) for toward in (0, edge, math.inf)]
    assert_agrees(lambda x: math.exp(x), *numbers)
    assert_agrees(lambda x: x**2, *numbers)


def test_a_distance_that_is_only_compared_gives_the_librarys_verdict():
    def inside(z, radius):
        return [abs(complex(each)) < radius for each in z], np.hypot(z.real, z.imag) >= radius

    def kept(z, radius):
        return [size for each in z if (size := abs(complex(each))) < radius]

    circle = np.exp(1j * np.arange(3000.0))
    odd = np.array([0, complex(np.inf, np.nan), np.nan, 1e-170j, 3e200 + 4e200j])
    makers = [given(np.append(circle * r, odd), r) for r in (2.0, 0.3, 1e-165, 1e170, 0.0)]
    assert said(checked_report(inside, *makers), "distances")
    assert not said(checked_report(kept, *makers), "distances")


def test_whole_powers_that_overflow_have_the_right_sign():
    def powers(a):
        out = np.empty((len(a), 5))
        for i, x in enumerate(a):
            out[i] = x**3, x**4, x**6, x**7, x**12
        return out

    sizes = np.geomspace(1e20, 1e160, 500)
    assert_agrees(powers, given(np.concatenate([sizes, -sizes])))
