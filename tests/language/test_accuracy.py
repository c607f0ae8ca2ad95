"""Where NumPy leaves the rounding open, ours stays within the bounds of docs/promise.md."""

import math

import numpy as np
import pytest

from tests.support.oracle import compiled

ULPS = 2
ONE_ARGUMENT = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan"),
    *("sinh", "cosh", "tanh", "arcsin", "arccos", "arctan"),
)
_SPECIAL = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 5e-324, 1e-40, 88.8, 709.9, -745.0, 1e22]


def apply(function, *arrays):
    return function(*arrays)


def samples(dtype, seed):
    rng = np.random.default_rng(seed)
    wide = np.exp(rng.uniform(-30, 7, 20_000)) * rng.choice([-1, 1], 20_000)
    return np.concatenate([wide, rng.uniform(-2, 2, 20_000), rng.permutation(_SPECIAL * 9)]).astype(
        dtype
    )


def assert_close_to_exact(function, *arrays):
    if np.finfo(np.longdouble).nmant <= 52:
        pytest.skip("needs extended precision for the reference")
    with np.errstate(all="ignore"):
        exact = function(*(a.astype(np.longdouble) for a in arrays))
        rounded, actual = exact.astype(arrays[0].dtype), compiled(apply)(function, *arrays)
    ordinary = np.isfinite(rounded) & (rounded != 0)
    np.testing.assert_array_equal(actual[~np.isfinite(rounded)], rounded[~np.isfinite(rounded)])
    zero = exact == 0
    np.testing.assert_array_equal(np.signbit(actual[zero]), np.signbit(rounded[zero]))
    errors = np.abs(actual[ordinary] - exact[ordinary]) / np.spacing(np.abs(rounded[ordinary]))
    assert errors.max() <= ULPS, [a[ordinary][errors.argmax()] for a in arrays]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", ONE_ARGUMENT)
def test_functions_of_one_array(name, dtype):
    assert_close_to_exact(getattr(np, name), samples(dtype, 0))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", ["power", "arctan2"])
def test_functions_of_two_arrays(name, dtype):
    assert_close_to_exact(getattr(np, name), samples(dtype, 0), samples(dtype, 1))


@pytest.mark.parametrize("size", [5, 100, 10_000, 3_000_000])
def test_a_sum_is_as_accurate_as_numpys(size):
    a = np.random.default_rng(size).random(size)
    exact = math.fsum(a)
    assert abs(compiled(apply)(np.sum, a) - exact) <= max(abs(a.sum() - exact), 2 * math.ulp(exact))
