"""New arrays are laid out as NumPy lays them out, so the same reshapes are views."""

import itertools

import numpy as np
import pytest

from loopwright.frontend import translate
from loopwright.runtime.classify import classify
from tests.support.data import array
from tests.support.oracle import assert_agrees, assert_same, compiled


def permuted(order, shape=(2, 3, 4), dtype=np.float64):
    """An array of this shape, with its axes in memory in this order."""
    return array(*(shape[axis] for axis in order), dtype=dtype).transpose(np.argsort(order))


def cubes(dtype=np.float64):
    yield from (permuted(order, dtype=dtype) for order in itertools.permutations(range(3)))
    yield array(4, 6, 4, dtype=dtype)[::-2, ::2]
    yield array(4, 6, 4, dtype=dtype).T[::-2, ::2]
    yield np.broadcast_to(array(2, 1, 4, dtype=dtype), (2, 3, 4))
    yield np.broadcast_to(array(4, 3, dtype=dtype).T, (2, 3, 4))


def strides_of(result):
    """The strides of the axes that have more than one element."""
    return [step for step, size in zip(result.strides, result.shape, strict=True) if size > 1]


def assert_same_layouts(function, argument_lists):
    fast = compiled(function)
    for arguments in argument_lists:
        results, expected = fast(*arguments), function(*arguments)
        assert_same(results, expected, 1e-12)
        assert list(map(strides_of, results)) == list(map(strides_of, expected)), [
            each.strides for each in arguments
        ]


def copies(a):
    return a.copy(), np.copy(a), a.astype(np.complex64), np.zeros_like(a), np.roll(a, 1, 0)


def ufuncs(a):
    return -a, np.where(a > 0, a, 1), a[:, ::-2].T * 2, a[1] + a[0, 0], a[:, None, :, 1] + 1


def reductions(a):
    return a.sum(1), a.max(0, keepdims=True), a.argmin(2), a.cumsum(1), (a * a).mean(2)


def picks(a):
    i = np.array([1, 0])
    grid = np.array([[0, 1, 1], [1, 0, 1]]).T
    return a[i], a[:, i], a[..., grid], a[i, :, i], a[grid, grid, grid], a[:, np.array(1)]


def by_numpy(a):
    return a.round(1), a.imag


@pytest.mark.parametrize("function", [copies, ufuncs, reductions, picks, by_numpy])
def test_results_follow_the_operand(function):
    assert_same_layouts(function, ([cube] for cube in cubes()))


def test_complex_results_follow_the_operand():
    assert_same_layouts(lambda z: (z * 2, z.real + 1), ([cube] for cube in cubes(np.complex128)))


def test_operands_that_disagree():
    shapes = (2, 3, 4), (1, 3, 4), (2, 1, 4), (1, 1, 4)
    others = [permuted(order, shape) for order in [(0, 1, 2), (2, 1, 0)] for shape in shapes]
    pairs = itertools.product([permuted((2, 1, 0)), permuted((2, 0, 1))], others)
    assert_same_layouts(lambda a, b: (a + b,), pairs)


def test_transposes_of_row_major_arguments():
    def combined(a, v):
        return a + a.T, a.T * a.T, a.T - v, v[:, None] * v, a.T - a.mean(0, keepdims=True)

    assert_same_layouts(combined, [(array(4, 4), array(4))])


def test_a_layout_that_depends_on_the_path_taken():
    def turned(a, n):
        for _ in range(n):
            a = a.T
        return a + 1, np.ones_like(a)

    assert_same_layouts(turned, [(array(3, 4), np.int64(n)) for n in range(3)])


def test_reshapes_are_views_only_where_they_are_in_numpy():
    def written_flat(a):
        first, second = np.zeros_like(a), a * 2
        first.reshape(-1)[:] = 1
        second.T.ravel()[:] = 0
        return first, second

    assert_agrees(written_flat, *(lambda cube=cube: (cube,) for cube in cubes()))


def row_major_code(a, v):
    flat = a.reshape(len(a), -1)
    grey = a[:, :, 0] * 0.3 + a[:, ::-1, 1] * v[:, None]
    return np.zeros_like(flat), grey, grey + grey.T, a[::2, :, ::2].copy("K"), a.sum(1)


@pytest.mark.parametrize(("order", "is_known"), [((0, 1, 2), True), ((1, 0, 2), False)])
def test_layouts_of_row_major_code_are_known_when_compiling(order, is_known):
    types = classify(permuted(order, (3, 3, 3))), classify(array(3))
    results = translate(row_major_code, types).interface.result.items
    assert all(each.unit_axis == each.ndim - 1 for each in results) == is_known
