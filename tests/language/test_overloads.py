"""`loopwright.extending.overload`."""

import math
import statistics

import numpy as np
import pytest

from loopwright import UnsupportedError, njit
from loopwright.extending import overload, types
from tests.support.data import given
from tests.support.oracle import assert_agrees, compiled
from tests.support.processes import output_of, write

OFFSET = 1


def stub(x, scale=1):
    raise NotImplementedError


@overload(stub, inline="always")
def _(x, scale=1):
    if isinstance(x, types.Integer) and x.signed:
        return lambda x, scale=1: x * scale + OFFSET
    if isinstance(x, types.Array) and x.dtype == types.float32:
        dtype, ndim = x.dtype, x.ndim
        return lambda x, scale=1: np.full(ndim, scale, dtype)
    if isinstance(x, types.UniTuple):
        return lambda x, scale=1: stub(x[0], scale) + stub(x[1], scale=scale)
    if isinstance(x, types.StringLiteral):
        length = len(x.literal_value)
        return lambda x, scale=1: length
    return None


@overload(statistics.fmean)
def _(data):
    if isinstance(data, types.List | types.Array):
        return lambda data: sum(data) / len(data)
    return None


def test_the_types_choose_the_implementation():
    fast = compiled(lambda x: stub(x, scale=3))
    assert (fast(2), fast(np.int8(2)), fast((1, 2)), fast("four")) == (7, 7, 11, 4)
    assert repr(fast(np.ones((1, 1), np.float32))) == repr(np.float32([3, 3]))


def test_each_member_of_a_union_gets_its_own():
    assert list(map(compiled(lambda n: stub(n if n else "abc")), (5, 0))) == [6, 3]


def test_types_that_no_overload_takes_are_refused():
    with pytest.raises(UnsupportedError, match="No overload of `stub`"):
        compiled(lambda x: stub(x))(0.5)


def test_a_function_of_another_library():
    assert_agrees(lambda n: statistics.fmean([k / 2 for k in range(n)]), given(4))


def test_the_latest_overload_wins_and_the_function_itself_comes_last():
    def plain(x):
        return -x

    overload(plain)(lambda x: (lambda x: 1) if isinstance(x, types.Number) else None)
    overload(plain)(lambda x: (lambda x: 2) if isinstance(x, types.Float) else None)
    fast = compiled(lambda x: plain(x))
    assert (fast(1), fast(1.0), fast(np.ones(1)).tolist()) == (1, 2, [-1.0])


def test_one_function_is_made_for_each_signature():
    asked = []

    def rooted(x):
        return math.sqrt(x)

    @overload(rooted)
    def _(x):
        asked.append(x)
        return lambda x: math.sqrt(x)

    fast = compiled(lambda x, n: rooted(x) + rooted(x + 1) + rooted(n), disable=["inline"])
    assert fast(3.0, 4) == math.sqrt(3) + 4
    assert asked == [types.float64, types.int64]
    assert fast.explain(3.0, 4).mlir("fold").count("func.func private") == 2


def test_a_global_of_an_implementation_is_watched(monkeypatch):
    fast = njit(lambda x: stub(x))
    assert fast(1) == 2
    monkeypatch.setitem(globals(), "OFFSET", 5)
    assert fast(1) == 6


def test_code_cached_without_an_overload_is_not_used_with_it(tmp_path):
    script = """
        import sys
        from loopwright import njit
        from loopwright.extending import overload

        def helper(x):
            return 0

        if sys.argv[1:]:
            value = int(sys.argv[1])
            overload(helper)(lambda x: lambda x: value)
        print(njit(lambda x: helper(x))(1))
    """
    path = write(tmp_path, "script.py", script)
    assert [output_of(tmp_path, path, *value) for value in ("", "1", "2", "")] == list("0120")
