"""An exception that the user raises has the same class, arguments and cause as in CPython."""

import collections
import enum

import numpy as np
import pytest

from tests.support.oracle import assert_same, compiled
from tests.support.remarks import verdicts

Pair = collections.namedtuple("Pair", "low high")
Colour = enum.Enum("Colour", "RED")
TEMPLATE = "%d of %s"
READY_MADE = KeyError("made once")


class Diverged(Exception):
    def __init__(self, *, step=0):
        super().__init__("the iteration diverged", step)


def exits(a, n):
    raise SystemExit(0)


def bare_class(a, n):
    raise Diverged


def keyword(a, n):
    raise Diverged(step=n + 1)


def typed_numbers(a, n):
    raise ValueError(n, a[0], a[0] > 0, n > 0, ~np.uint64(n), np.complex64(n), 2**70)


def either_type(a, n):
    total = 0
    for i in range(n - 3):
        total += a[i]
    raise ValueError(total, None if n else 1, (n, "s"))


def formatted(a, n):
    raise ValueError(f"{a[1]!r} {a[1]} {n:>{n}} {{}} {a.shape} {n=}" + str(-n) + "%.2f" % a[0])  # noqa: UP031


def formatted_from_names(a, n):
    raise ValueError(TEMPLATE % (n, a.dtype), f"{type(n)} {a[:2]}")


def objects(a, n):
    raise ValueError(a * 2, [n, 1], range(n), Pair(n, 2), Colour.RED, {"n": n}, *(n, n))


def caused(a, n):
    raise ValueError(n) from KeyError(n)


def uncaused(a, n):
    raise ValueError(n) from None


def an_instance(a, n):
    raise READY_MADE


def no_exception(a, n):
    raise n


def failing_argument(a, n):
    raise ValueError(f"{a[0]:d}")


@pytest.mark.parametrize(
    "function",
    [
        *(exits, bare_class, keyword, typed_numbers, either_type, formatted, formatted_from_names),
        *(objects, caused, uncaused, an_instance, no_exception, failing_argument),
    ],
)
@pytest.mark.parametrize("n", [3, 5])
def test_the_exception_is_cpythons(function, n):
    a = np.arange(6, dtype=np.float32) + np.float32(0.1)
    with pytest.raises(BaseException) as expected:
        function(a, n)
    with pytest.raises(expected.type) as actual:
        compiled(function)(a, n)
    assert_same(actual.value.args, expected.value.args)
    assert repr(actual.value) == repr(expected.value)
    assert repr(actual.value.__cause__) == repr(expected.value.__cause__)
    assert actual.value.__suppress_context__ == expected.value.__suppress_context__
    assert "test_raising.py, line" in actual.value.__notes__[0]


def test_an_assertion_has_its_own_message():
    # pytest rewrites the `assert` statements of this file, so CPython is no guide here.
    def positive(n):
        assert n > 0, ("not positive", n)

    with pytest.raises(AssertionError) as raised:
        compiled(positive)(-1)
    assert raised.value.args == (("not positive", -1),)


def test_a_raise_of_numbers_leaves_its_loop_in_lanes():
    def roots(a, out):
        for i in range(len(a)):
            if a[i] < 0:
                raise ValueError(f"element {i} is {a[i]}", i)
            out[i] = np.sqrt(a[i])

    fast, a = compiled(roots), np.ones(5000)
    assert "vector" in " ".join(verdicts(fast.explain(a, a.copy()), "for i in"))
    a[4000] = -2
    with pytest.raises(ValueError) as raised:
        fast(a, a.copy())
    assert raised.value.args == ("element 4000 is -2.0", 4000)


def test_an_int_past_64_bits_as_an_argument():
    def fail(h):
        raise ValueError(h)

    with pytest.raises(ValueError) as raised:
        compiled(fail)(2**64 - 1)
    assert raised.value.args == (2**64 - 1,)
