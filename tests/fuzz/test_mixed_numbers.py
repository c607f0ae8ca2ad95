"""A variable that may hold numbers of several types behaves as the one that it holds."""

import random
import runpy
from contextlib import suppress

import numpy as np
import pytest

from tests.support.oracle import assert_same_outcome, compiled, outcome_of

_LITERALS = ("255", "-1", "0", "True", "0.5", "1e300", "2**40", "2**63", "2**200", "None")
_ARGUMENTS = (
    *(np.uint8(223), np.int8(-7), np.uint16(60000), np.int32(-5), np.uint32(2**31 + 1)),
    *(np.int64(-9), np.uint64(2**63 + 5), np.float32(0.1), np.float64(2.5), np.True_, 7, -1.5),
)
_USES = ("x", "int(x)", "float(x)", "x > 3", "x == a", "abs(x)", "x * 0.5", "not x", "max(x, a)")
_MERGES = (
    "x = {first} if p else {second}\n    x = {third} if q else x",
    "x = {first}\n    for i in range(p + 2 * q):\n        x = {second} if i else {third}",
    "x = either(p, {first}, {second})\n    while q:\n        x, q = {third}, False",
)


def _program(rng):
    first, second, third = rng.sample(("a", "b", *rng.sample(_LITERALS, 2)), 3)
    merge = rng.choice(_MERGES).format(first=first, second=second, third=third)
    uses = (
        f"    if use == {at}:\n        return {x}\n" for at, x in enumerate(rng.sample(_USES, 3))
    )
    return (
        "def either(p, x, y):\n    return x if p else y\n"
        f"def f(a, b, p, q, use):\n    {merge}\n{''.join(uses)}    return 5\n"
    )


@pytest.mark.parametrize("seed", range(12))
def test_each_member_gives_its_own_answer(seed, tmp_path):
    rng = random.Random(seed)
    (path := tmp_path / "program.py").write_text(source := _program(rng))
    function = runpy.run_path(str(path))["f"]
    fast, numbers = compiled(function), rng.choices(_ARGUMENTS, k=2)
    for p, q, use in np.ndindex(2, 2, 4):
        arguments = (*numbers, bool(p), bool(q), use)
        actual = outcome_of(fast, arguments)
        if not isinstance(actual.error, OverflowError) or not _may_overflow(source):
            try:
                assert_same_outcome(actual, outcome_of(function, arguments))
            except AssertionError as error:
                raise AssertionError(f"{source}{arguments}") from error


def _may_overflow(source):
    return "1e300" in source or "2**200" in source


def _as_int(a, is_huge, is_used):
    x = 1e300 if is_huge else a
    if is_used:
        return int(x)
    return 5


def _in_a_loop(a, is_huge, is_used):
    x = a
    if is_used:
        for _ in range(is_huge):
            x = 2**200
        return int(x)
    return 5


def _in_a_helper(a, is_huge, is_used):
    return int(_huge_or(a, is_huge)) if is_used else 5


def _huge_or(a, is_huge):
    if is_huge:
        return 2**200
    return a


@pytest.mark.parametrize("function", [_as_int, _in_a_loop, _in_a_helper])
@pytest.mark.parametrize("a", [223, np.uint8(223)])
def test_an_int_that_is_too_wide_raises_only_where_it_is_reached(function, a):
    fast = compiled(function)
    assert (fast(a, False, True), fast(a, True, False)) == (223, 5)
    with suppress(OverflowError):
        assert fast(a, True, True) == function(a, True, True)
