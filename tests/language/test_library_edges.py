"""Functions of NumPy and of Python's library, on inputs where their own answer is a surprise."""

import collections
import itertools
import math
import random

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from loopwright import UnsupportedError
from tests.support.oracle import assert_same_layout, assert_same_outcome, compiled, outcome_of


def stores_into_windows(a):
    sliding_window_view(a, 3, writeable=True)[:] = np.arange(3.0)


def adds_to_windows(a):
    windows = sliding_window_view(a, 3, writeable=True)
    windows += np.arange(3.0)


def raises_to_powers(a):
    a **= np.array([2, 2, -1, 2, 2, 2, 2])


def rotates_in_a_loop(a):
    ring = collections.deque(a)
    for _ in ring:
        ring.rotate(len(ring))


def intersects_with_an_iterator(a):
    items = iter(list(a))
    return {a[1]}.intersection(items), list(items)


def draws_from_all_of_int64(a):
    rng = np.random.default_rng(1)
    return rng.integers(2**63), rng.integers(-(2**63), 2**63, 3), random.Random(1).randrange(2**63)


def chooses_without_axes(a):
    rng = np.random.default_rng(1)
    return rng.choice(a, ()), rng.choice(2, (), p=[0.5, 0.5])


CASES = {
    "a display promoted from the left": (
        lambda a: np.array([np.int8(1), np.uint16(2), a[0]]),
        np.float32,
    ),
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
    "a histogram of a tiny range": (lambda a: np.histogram(a * 1e-310, 4), float),
    "a histogram of ints that floats round": (
        lambda a: np.histogram(a + 2**60, 1, (0, 2**60 + 4)),
        int,
    ),
    "a histogram with no edges": (lambda a: np.histogram(a, a[:0]), float),
    "a histogram of int8 bins": (lambda a: np.histogram(a, np.int8(127)), float),
    "edges that are equal as floats": (lambda a: np.digitize(1.0, a + 2**55), int),
    "three dtypes joined": (
        lambda a: np.concatenate((a.astype(np.int8), a.astype(np.uint16), a)),
        np.float32,
    ),
    "a default that wraps": (lambda a: np.select([a > 4], [a], -1), np.uint8),
    "a signed choice": (lambda a: np.select([a > 4, a > 2], [a, 1]), np.uint8),
    "lists as choices": (lambda a: np.select([a > 4], [[1.0]], [2.0]), float),
    "a list of tolerances": (lambda a: np.isclose(a[0], 3, rtol=[0.1, 1]), float),
    "a bad place in a strided target": (lambda a: np.put(a[::2], [0, 9], 1), float),
    "a bad place and values in the target": (lambda a: np.put(a, [0, 9], a[1:]), float),
    "a bad place in a dense target": (lambda a: np.put(a, [0, 9], 1), float),
    "unsigned places that wrap": (lambda a: np.take(a, a - a[1]), np.uint64),
    "an empty axis clipped": (lambda a: np.take(np.zeros((0, 0)), a, 0, mode="clip"), int),
    "indices that do not broadcast": (lambda a: np.add.at(np.eye(9), (a, a[:2]), 1), int),
    "a short mask deleted": (lambda a: np.delete(a, [True, False]), float),
    "sections by keyword": (lambda a: np.hsplit(a, indices_or_sections=7), float),
    "no values for a read-only diagonal": (
        lambda a: np.fill_diagonal(np.broadcast_to(a, (2, 7)), a[:0]),
        float,
    ),
    "an average of no rows": (lambda a: np.average(a[None][:0], axis=1), float),
    "medians that overflow": (lambda a: np.nanmedian(a[:, None] * 2e307, axis=1), float),
    "quantiles of rows": (lambda a: np.nanquantile(np.outer(a, a), [0.2, 0.4], axis=1), float),
    "quantiles of nothing": (lambda a: np.nanquantile(a[:0], [0.2, 0.4]), float),
    "a fraction of tiles": (lambda a: np.tile(a, (2.5, 1)), float),
    "a float as the least length": (lambda a: np.bincount(a, minlength=2.0), int),
    "a float in a shape": (lambda a: np.unravel_index(a[0], (2.0, 3)), int),
    "a sum of strings": (lambda a: sum(["a", "b"], ""), int),
    "NumPy's int as an exponent of two": (lambda a: math.ldexp(1.0, a[0]), int),
    "NumPy's int as a length": (lambda a: slice(None).indices(a[0]), int),
    "a negative length": (lambda a: slice(1).indices(-len(a)), int),
    "a number stripped from nothing": (lambda a: "".strip(len(a)), int),
    "a float as a bound of islice": (lambda a: list(itertools.islice(a, 1.5, 5)), int),
    "a negative repeat": (lambda a: list(itertools.product(a, repeat=-1)), int),
    "a count from True": (lambda a: next(itertools.count(True)), int),
    "counts by keyword": (lambda a: collections.Counter(x=True), int),
    "NumPy's int as a deque's limit": (lambda a: collections.deque(a, a[0]), int),
    "a bounded deque repeated": (lambda a: collections.deque(a, 9) * 2**59, int),
    "a whole turn in a loop": (rotates_in_a_loop, int),
    "an intersection that stops early": (intersects_with_an_iterator, int),
    "draws from all of int64": (draws_from_all_of_int64, int),
    "draws from beyond int64": (lambda a: np.random.default_rng(1).integers(2**64), int),
    "choices without axes": (chooses_without_axes, float),
}
#: The library's own versions decline these, so NumPy runs them or they are refused.
DECLINED = {
    "True as an index": (lambda a: np.add.at(a, True, 1), int),
    "a ufunc with two results": (lambda a: np.divmod.at(a, a[:1], 2), int),
    "None as padding": (lambda a: np.pad(a, 1, constant_values=None), float),
    "weights with their axes exchanged": (
        lambda a: np.average(a[None], (1, 0), a[:, None]),
        float,
    ),
    "a tuple of one axis": (lambda a: np.gradient(a, axis=(0,)), float),
    "a fraction of a diagonal": (lambda a: np.tril(np.outer(a, a), 0.5), float),
    "an unsigned diagonal": (lambda a: np.triu_indices(3, a[0] - a[0]), np.uint8),
    "unsigned places to put": (lambda a: np.put(a, a[:1], 1), np.uint64),
    "narrow bounds of a histogram": (
        lambda a: np.histogram(a, 7, (np.int8(0), np.int8(9))),
        np.float32,
    ),
}


@pytest.mark.parametrize("name", CASES | DECLINED)
def test_the_outcome_is_cpythons(name):
    function, dtype = (CASES | DECLINED)[name]
    actual, expected = (
        outcome_of(each, (np.arange(2, 9, dtype=dtype),)) for each in (compiled(function), function)
    )
    if not (name in DECLINED and isinstance(actual.error, UnsupportedError)):
        assert_same_outcome(actual, expected)
        assert_same_layout(actual, expected)
