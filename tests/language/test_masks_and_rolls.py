"""Selections by a mask, which are mostly never packed, and elements moved along an axis."""

import numpy as np
import pytest

from tests.support.data import array, given
from tests.support.oracle import assert_agrees, compiled


def one_mask(a, b):
    chosen = a > 0
    b[chosen] = a[chosen] * 2 + b[chosen]
    b[~chosen] = -a[~chosen]


def written_twice(a, b):
    a[a < 1] = a[a < 1] * b[a < 1]


def other_masks(a, b):
    b[a > 0] = a[-a < 0] + a[a > 0][::-1]
    b[a > 1] = a[a > 2]


def mask_that_changes(a, b):
    chosen = a > 0

    def flipped():
        chosen[:] = chosen[::-1]
        return 1

    b[chosen] = a[chosen] * flipped()


def shifted_source(a, b):
    chosen = b[1:] > 0
    a[1:][chosen] = a[:-1][chosen] + 1


def mask_of_itself(a, b):
    chosen = a > 0
    chosen[chosen[::-1]] = False
    chosen[chosen] = b[chosen] > 0
    return chosen


def packed(a, b):
    return a[a > 0] + b[a > 0], a[a > 9] * 2, (a[a > 0] * 3)[:2], a[a > 0].max()


def _overlapping():
    a = array(80)
    return a[:70], a[10:]


_PAIRS = given([70], [70]), given([9, 11], [9, 11]), given([70, np.int32], [70]), _overlapping


@pytest.mark.parametrize(
    "function",
    [
        one_mask,
        written_twice,
        other_masks,
        mask_that_changes,
        shifted_source,
        mask_of_itself,
        packed,
    ],
)
def test_masks(function):
    assert_agrees(function, *_PAIRS, given([70], [69]), stress=True)


def test_sums_of_a_selection_ignore_what_it_leaves_out():
    def sums(a):
        return (a[a < 3] ** 2).sum(), a[a < 3].mean(), a[a > 1e300].sum(), a[a < -9].mean()

    wild = array(99)
    wild[::7] = np.nan
    makers = given(wild), given([9, 11, np.float32]), given([50, np.int16]), given([0])
    assert_agrees(sums, *makers, tolerance=1e-6)


def test_a_selection_that_goes_back_in_place_needs_no_array():
    assert "lw.empty" not in compiled(lambda a: a[a > 0].sum()).explain(array(9)).mlir("regions")


@pytest.mark.parametrize("shape", [[0, 3], [1, 1], [2, 70], [40, 9, np.uint8]])
def test_rolls(shape):
    def rolls(a, by):
        a[:] = np.roll(a, 1, 0) + np.roll(a, -3, axis=-1)
        return np.roll(a, by, 1), np.roll(a.sum(axis=0) > 0, by), np.roll(a, 1), np.roll(a, 0, 0)

    assert_agrees(rolls, *(given(shape, by) for by in (0, 5, -71, 2**62)))


@pytest.mark.parametrize("shape", [[0, 3], [1, 1], [5, 70], [9, 9, np.uint8], [4, 4, np.bool_]])
def test_differences(shape):
    assert_agrees(lambda a: (np.diff(a), np.diff(a, axis=0), np.diff(a, 2)), given(shape))
