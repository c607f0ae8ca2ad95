"""The rarer things that Numba compiles. `compiled` never leaves a function to CPython."""

import operator
from collections import namedtuple

import numpy as np
import pytest
from loopwright.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from loopwright.np.extensions import cross2d
from loopwright.typed import Dict, List, Set
from numpy.polynomial import polynomial

from loopwright import UnsupportedError, from_dtype, guvectorize, int64, njit, vectorize
from tests.support.oracle import assert_agrees, assert_same, compiled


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


def test_arrays_of_listed_ints_are_the_rows_of_another():
    assert_agrees(lambda items: np.array([np.array(items), np.ones(2, int)]), lambda: ([1, 2],))


def matrices():
    """Row-major, column-major, reversed and read-only."""
    for view in (np.asarray, np.transpose, np.flipud, lambda a: np.broadcast_to(a[0], (1, 8))):
        yield lambda view=view: (view(np.arange(56.0).reshape(7, 8)),)


def test_flags():
    def flags(a):
        return a.flags.c_contiguous, a.flags["F_CONTIGUOUS"], a.flags.writeable, a[0].flags["C"]

    assert_agrees(flags, *matrices())


def test_nditer_goes_in_the_order_of_memory():
    assert_agrees(lambda a: [x.item() for x in np.nditer(a)], *matrices(), lambda: (np.ones(0),))


def test_nditer_broadcasts_its_operands():
    def products(a, v):
        return [x * y for x, y in np.nditer((a, v))]

    assert_agrees(products, lambda: (np.arange(6).reshape(2, 3)[::-1], np.arange(3)[::-1]))


def test_the_attributes_of_nditer_are_refused():
    def size(a):
        walker = np.nditer(a)
        return walker.itersize

    with pytest.raises(UnsupportedError, match="itersize"):
        compiled(size)(np.ones(2))


def test_buffers():
    def convert(a, data):
        np.frombuffer(a, np.uint8)[0] = 7
        return a.tobytes(), np.frombuffer(data, np.uint16, count=2, offset=1)

    assert_agrees(convert, lambda: (np.arange(3), b"abcdef"))


def test_shapes_and_checks():
    def ask(a, n):
        return np.broadcast_shapes(a.shape, (2, 1), n), np.size(a, 0), np.asarray_chkfinite(a)

    assert_agrees(ask, *(lambda x=x, n=n: (np.full(3, x), n) for x, n in ((1.0, 3), (1.0, 4))))


def test_power_series():
    def series(c, d):
        values = polynomial.polyval(0.3, c), polynomial.polyval(d, c)
        products = polynomial.polymul(c, d), polynomial.polydiv(c, d), polynomial.polyadd(d, d)
        return values, products, polynomial.polyint(c), polynomial.polyder(d)

    assert_agrees(series, lambda: (np.arange(1, 9), np.array([0.1, 3], np.float32)))


def test_out_is_given_by_position():
    def fill(a, x, y, z):
        np.round(a[0] / 7, 1, x)
        np.dot(a, x, y)
        return np.divmod(y, 2, x, z), np.add.outer(x, y, dtype=float)

    assert_agrees(fill, lambda: (np.arange(4.0).reshape(2, 2), *np.ones((3, 2))))


Pair = namedtuple("Pair", "x y")


def test_operator_changes_its_operand():
    def change(a, items):
        operator.setitem(a, 0, 5)
        operator.delitem(items, 0)
        return operator.imul(a, 2), operator.iadd(items, [1]), operator.ipow(2, 3)

    assert_agrees(change, lambda: (np.ones(2), [3, 4]))


def test_any_value_has_a_class():
    assert_agrees(lambda p: p.__class__(p.y, p.y.__class__(3)), lambda: (Pair(1, 2.5),))


def test_numbas_own_functions():
    def count(x):
        return leading_zeros(x), trailing_zeros(x)

    for x, zeros in ((8, (60, 3)), (np.uint8(0), (8, 8)), (np.int16(-4), (0, 2))):
        assert count(x) == assert_agrees(count, lambda x=x: (x,))(x) == zeros
    assert compiled(lambda a: cross2d(a, a[0]))(np.eye(2)).tolist() == [0, -1]


@vectorize
def weighted(x, y):
    return x + 2 * y


@guvectorize("(float64[:], float64, float64[:])", "(n),()->(n)")
def shifted(a, by, out):
    out[:] = a + by


def test_compiled_code_calls_a_ufuncs_methods_and_gives_it_outputs():
    def use(a, out):
        weighted(a, a, out)
        weighted.at(out, np.array([0, 0]), 1.0)
        return weighted.reduce(a), weighted.accumulate(a), weighted.outer(a, a)

    assert_agrees(use, lambda: (np.arange(3.0), np.zeros(3)))


def test_compiled_code_calls_a_generalised_ufunc():
    clear = guvectorize("(float64[:],)", "(n)")(lambda a: a[:1].fill(0))

    def use(ufunc, a, out):
        shifted(a[0], 1.5, out)
        clear(out)
        return ufunc(a, out[:2])

    assert_agrees(use, lambda: (shifted, np.arange(6).reshape(2, 3), np.zeros(3)))


def table():
    return np.array([(2.5, 1, [1, 2]), (0.5, 2, [3, 4])], [("x", "f8"), ("n", "i4"), ("p", "2f8")])


def test_njit_takes_a_recarray_and_single_records():
    def update(rows, own, plain):
        rows[0].x += own.p[1] * plain["n"]
        rows.n *= 2
        own.x, plain["x"] = 7, 9
        return sum(row.x for row in rows), rows.p.sum(), hasattr(own, "p")

    def run(function):
        rows, others = table().view(np.recarray), table()
        return function(rows, rows[1], others[0]), rows.tobytes(), others.tobytes()

    assert_same(run(fast := njit(update, cache=False)), run(update))
    assert fast.compilations


def test_the_fields_of_a_plain_record_are_no_attributes():
    fast = njit(lambda row: row.x, cache=False)
    assert fast(table().view(np.recarray)[0]) == 2.5
    with pytest.raises(AttributeError):
        fast(table()[0])


def test_numpy_rearranges_records_and_times():
    def rearrange(rows, days):
        joined = np.concatenate((rows, rows)).reshape(2, 2)
        order = np.argsort(rows, order="x"), days.argmin(), np.unique(days)
        return joined["n"], order, np.full(2, days[0]), np.maximum(days[0], days[1]), rows.nbytes

    assert_agrees(rearrange, lambda: (table(), np.array([5, 3, 5], "M8[D]")))


def test_the_type_of_a_record_is_a_dtype():
    row = from_dtype(table().dtype)
    assert_agrees(lambda n: np.zeros(n, row), lambda: (2,))


def test_the_fields_of_a_nested_record_are_attributes():
    rows = np.ones(2, [("at", [("x", "f8")])]).view(np.recarray)
    fast = njit(lambda rows: rows[0].at.x + rows.at.x[1], cache=False)
    assert (fast(rows), fast.compilations) == (2, 1)


def test_a_slice_is_an_argument():
    parts = [slice(n, 9) for n in range(8)] + [slice(None, None, -2)]
    makers = (lambda part=part: (np.arange(18).reshape(9, 2), (part, 1)) for part in parts)
    assert assert_agrees(lambda a, key: (a[key], key[0].start), *makers).compilations <= 4
