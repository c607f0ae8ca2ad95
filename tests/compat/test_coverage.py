"""The rarer things that Numba compiles. `compiled` never leaves a function to CPython."""

import numpy as np
import pytest
from loopwright.typed import Dict, List, Set

from loopwright import UnsupportedError, int64
from tests.support.oracle import assert_agrees, compiled


def test_an_array_of_listed_ints_is_iterated_in_every_way():
    """It is one of two types, since an empty list gives floats."""

    def walk(items):
        a = np.array(items)
        pairs = [(i * x, y) for i, (x, y) in enumerate(zip(a, a[::-1], strict=False))]
        return pairs, list(reversed(a)), list(np.ndenumerate(a)), list(a.flat), a.ctypes.data > 0

    assert_agrees(walk, lambda: ([3, 1, 2],), lambda: ([],))


def test_an_optional_array_is_enumerated():
    def total(a, is_given):
        weights = a if is_given else None
        return sum(i * x for i, x in enumerate(weights))

    assert_agrees(total, lambda: (np.ones(3), True), lambda: (np.ones(3), False))


def test_an_empty_range_makes_floats():
    def make(a, n):
        return np.array(range(n)), np.array(range(0)), np.append(a, range(n)), a[range(n)]

    assert_agrees(make, lambda: (np.arange(9), 0), lambda: (np.arange(9), 3))


def test_ascontiguousarray_checks_the_ints_of_a_list():
    def narrow(items):
        return np.ascontiguousarray(items, np.int8)

    assert_agrees(narrow, lambda: ([1, 2],), lambda: ([1, 300],))


def test_an_array_of_strings_is_refused_before_it_is_made():
    with pytest.raises(UnsupportedError, match="str_"):
        compiled(lambda: np.array(["a", "b"]))()


def test_typed_containers_are_instances_of_their_classes():
    def kinds(items):
        seen = Set.empty(int64)
        seen.add(1)
        return isinstance(items, List), isinstance(items, Dict), isinstance(seen, Set), Set(items)

    assert_agrees(kinds, lambda: ([1],))


def test_the_axes_of_a_transpose_may_be_variables():
    def turn(a, k):
        return np.swapaxes(a, 0, k), a.transpose(k, 0, 2), np.moveaxis(a, k, 0), a.sum((0, k))

    assert_agrees(turn, *(lambda k=k: (np.arange(24).reshape(2, 3, 4), k) for k in (1, 3)))
