"""NumPy's functions where its own answer is a surprise."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from tests.support.oracle import assert_agrees


def stores_into_windows(a):
    sliding_window_view(a, 3, writeable=True)[:] = np.arange(3.0)


def adds_to_windows(a):
    windows = sliding_window_view(a, 3, writeable=True)
    windows += np.arange(3.0)


def raises_to_powers(a):
    a **= np.array([2, 2, -1, 2, 2, 2, 2])


CASES = {
    "stores into windows": (stores_into_windows, float),
    "adds to windows": (adds_to_windows, float),
    "a power that fails half way": (raises_to_powers, int),
    "the same at indices": (lambda a: np.power.at(a, np.arange(3), np.array([2, -1, 2])), int),
    "indices and values that are the target": (lambda a: np.add.at(a, a[:4], a[3:]), int),
    "a reduction from an identity that is none": (lambda a: special.agm.reduce(a), float),
    "a sum of exponentials near 1": (lambda a: np.logaddexp(a * 1e-9 - 0.93275213, -0.5), float),
    "a weak number joined": (lambda a: np.concatenate((a, 1.5), axis=None), np.float32),
    "NumPy's scalar converted": (lambda a: np.array(a[0] * 100, np.int8), int),
    "a NaN inserted among ints": (lambda a: np.insert(a, 1, np.float64("nan"))[2:], int),
    "a NaN as the last edge": (lambda a: np.histogram(a, np.array([0, 4, np.nan]))[1], float),
}


@pytest.mark.parametrize("name", CASES)
def test_the_outcome_is_numpys(name):
    function, dtype = CASES[name]
    assert_agrees(function, lambda: (np.arange(2, 9, dtype=dtype),))
