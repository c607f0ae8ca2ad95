"""Statements and expressions of plain Python give CPython's outcome."""

import collections
import enum
import functools
import math

import numpy as np
import pytest

from loopwright import njit
from tests.support.data import given
from tests.support.oracle import assert_agrees, compiled

SCALE, OFFSETS, TABLE = 2.5, (1, 2.0, (3, 4)), np.arange(5.0)
Point = collections.namedtuple("Point", "x y")
ORIGIN = Point(1.0, 2)


class Mode(enum.Enum):
    FAST, SLOW = 1, 2


class Diverged(ArithmeticError):
    pass


def search(a, wanted):
    for i in range(len(a)):
        if a[i] < -3:
            continue
        if a[i] > wanted:
            break
    else:
        return None
    return i, a[i]


def nested_exits(n):
    total = 0
    for i in range(n):
        j = 0
        while j < n:
            j += 1
            if (i + j) % 7 == 0:
                break
            if j % 2:
                continue
            if i * j > 150:
                return -total
            total += j
        else:
            if i > 3:
                break
            total += 1000
    return total


def endless(n):
    while True:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        if n < 3:
            return n


def short_circuits(a, i, x):
    inside = 0 <= i < len(a) and a[i] > 0
    return inside, x or 7, x and "yes", not x, (y := x + 1) > 1 and y


def iterators(a, b):
    total = 0
    for k, (x, y) in enumerate(zip(a, reversed(b), strict=False), 1):
        total += k * x - y
    for row in b.reshape(1, -1):
        for item in (1, 2.5, np.float32(3), row[0]):
            total = total * 0.5 + item
    for k in reversed(range(3, 20, 4)):
        total -= k
    return total, k


def tuples(t, i):
    (a, b), c = t[:2], t[-1]
    a, b = b, a
    return (*t, a), t[i], t + (c,) * 2, t == (b, a, c), t < (1, 9), 2.5 in t, len(t)


def changing_type(a, start):
    total, best = 0, start
    for x in a:
        total += x
        best = min(best, x)
    return total, best, total / len(a)


def unbound(flag):
    if flag:
        value = 1
    del flag
    return value


def checked(x, n):
    assert n >= 0, f"n is {n}"
    if x > 100:
        raise Diverged("too large")
    if x < 0:
        raise KeyError
    return x / n


def optional(a, weights=None, *, scale=2, mode=Mode.FAST):
    if weights is not None:
        a = a * weights
    if a.ndim == 2:
        a = a[:, 0]
    return a[0] * scale if mode is Mode.FAST else -1


def calls_optional(a, w):
    return optional(a), optional(a, w, scale=0.5), optional(weights=None, a=a, mode=Mode.SLOW)


def globals_of_all_kinds(i):
    p = Point(y=ORIGIN.x, x=ORIGIN[1])
    return SCALE * OFFSETS[2][1] + TABLE[i] + math.pi + p.x - p.y


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


def halves(a):
    return TABLE[1] * a[0] if len(a) == 1 else halves(a[: len(a) // 2]) + halves(a[len(a) // 2 :])


def local_functions(a, shift):
    def moved(x, by=1):
        return x + shift * by

    shift += 1
    return twice(moved, a[0]), twice(lambda x: x * x, 3), moved(1, by=2)


def twice(function, x):
    return function(function(x))


def generators(a, n):
    total = sum(a[i] * j for i in range(n) if i % 2 for j in (1, 2))
    return total, max(abs(x) for x in a), any(x > 3 for x in a), all(a), sum(0.1 for _ in a), min(a)


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords) + 1

    return wrapper


@logged
def decorated(x, y=2):
    return x * y


def calls_decorated(x):
    return decorated(x, y=3)


def bump(a):
    a += 1
    return 1.0


def evaluation_order(a):
    return a * 2 + bump(a), a[0] + bump(a) + a[0]


def hashed(text, m, mask):
    h = g = 7
    for c in text:
        h = (h * 6364136223846793005 + int(c)) & 0xFFFFFFFFFFFF
        g = (g * g + h) % m
    return h, g, (g * h + 1) & mask, g * h >> 60, pow(g, h, m)


def silenced(a):
    with np.errstate(divide="ignore"):
        return 1 / a


CASES = [
    (search, given([40], 3.0), given([40], 9.0), given([0], 0.0)),
    (nested_exits, *(given(n) for n in (0, 3, 6, 20))),
    (endless, given(27)),
    (short_circuits, given([5], 2, 0), given([5], 9, 3), given([5], -1, 0.0)),
    (iterators, given([6], [4]), given([0], [3, np.float32])),
    (tuples, given((1, 2.5, 3), 1), given((1, 2.5, 3), -3), given((1, 2.5, 3), 3)),
    (
        changing_type,
        given([9], 0),
        given([0], 0),
        given([9, np.float32], -9.0),
        given([9, np.uint8], 5),
    ),
    (unbound, given(True), given(False)),
    (checked, given(1, 2), given(1, -1), given(101, 1), given(-1, 1), given(1, 0)),
    (optional, given([3]), given([3, 2], [2])),
    (calls_optional, given([3], [3])),
    (globals_of_all_kinds, given(2), given(5)),
    (fibonacci, given(15), given(2.5)),
    (is_even, given(11), given(10**6)),
    (halves, given([13])),
    (local_functions, given([2], 4)),
    (twice, given(math.sqrt, 16.0), given(np.negative, [3]), given(fibonacci, 5)),
    (generators, given([20], 9), given([0], 0)),
    (decorated, given(4), given(4, 0.5)),
    (calls_decorated, given(4)),
    (evaluation_order, given([3])),
    (hashed, given([50, np.uint8], 2**61 - 1, 2**40 - 1)),
    (silenced, given(np.zeros(3))),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].__name__)
def test_outcome_is_cpythons(case):
    assert_agrees(*case)


def test_a_message_has_its_values_and_names_the_line():
    with pytest.raises(AssertionError, match=r"test_control_flow.py, line \d+"):
        compiled(checked)(1, -4)
    with pytest.raises(
        IndexError, match=r"index 7 is out of bounds for axis 0 with size 5 \(.*line"
    ):
        compiled(globals_of_all_kinds)(7)


def test_an_int_that_leaves_64_bits_raises():
    for function in (lambda x: x * x, lambda x: x << 40, lambda x: -x - x - x, lambda x: x**3):
        with pytest.raises(OverflowError, match="line"):
            compiled(function)(2**62)


def test_a_closure_and_a_compiled_helper():
    @njit
    def helper(x):
        return x + offset

    def make(factor):
        return njit(lambda x: helper(x) * factor)

    offset = 1
    assert (make(2)(3), make(0.5)(3)) == (8, 2.0)
    offset = 10
    assert make(2)(3) == 26


def test_keywords_and_defaults_bind_as_in_python():
    fast = compiled(optional)
    assert fast(np.ones(2), scale=4) == 4.0
    assert fast(weights=np.full(2, 3.0), a=np.ones(2)) == 6.0
    with pytest.raises(TypeError, match="scales"):
        fast(np.ones(2), scales=4)


def test_print_happens_in_order(capsys):
    def counting(n):
        for i in range(n):
            print("at", i, 0.5 * i, sep=" ")

    compiled(counting)(2)
    assert capsys.readouterr().out == "at 0 0.0\nat 1 0.5\n"


def halved_until_still(x):
    for _ in range(50):
        if x < 1e-3:
            return x
        x /= 2
    return np.nan


def positive_or_none(x):
    if x > 0:
        return x


def test_a_helper_that_returns_in_a_loop_and_after_it_never_gives_none():
    function = compiled(lambda x: np.round(halved_until_still(x), 5))
    assert (function(2.0), function.compilations) == (0.00098, 1)


def test_a_ufunc_of_what_may_be_none_compiles_and_raises_for_none():
    root = compiled(lambda x: np.sqrt(positive_or_none(x)))
    assert (root(4.0), root.compilations) == (2, 1)
    with pytest.raises(TypeError, match="NoneType"):
        root(-4.0)


def test_the_test_of_a_while_may_narrow_a_variable():
    def counted(x):
        limit, n = positive_or_none(x), 0
        while limit is None or n < limit:
            n += 1
            if n > 5:
                break
        return limit, n

    assert_agrees(counted, given(2.5), given(-1.0))


def set_before_break(x):
    root = None
    while True:
        x /= 2
        if x > 9:
            return np.float64(0)
        if x < 1:
            root = x
            break
    return np.round(root, 2)


def set_or_raised(x):
    root = None
    for i in range(5):
        if i > x:
            root = x * i
            break
    else:
        raise ValueError("no root")
    return np.round(root, 2)


def set_until_found(x):
    root = None
    while root is None:
        x /= 2
        root = positive_or_none(1 - x)
    return np.round(root, 2)


def followed_to_none(x):
    step, total = x, 0.0
    while step is not None:
        total += np.round(step, 1)
        step = positive_or_none(step - 4)
    return total


def asserted(x):
    root = positive_or_none(x)
    assert root is not None
    return np.round(root, 2)


def short_circuited(x):
    root = positive_or_none(x)
    is_large = root is not None and np.round(root) > 3
    return is_large, np.round(root or 0.5, 2), np.round(root, 1) if root else 0


@pytest.mark.parametrize(
    "function",
    [
        set_before_break,
        set_or_raised,
        set_until_found,
        followed_to_none,
        asserted,
        short_circuited,
    ],
)
def test_numpy_takes_a_variable_that_can_no_longer_be_none(function):
    assert_agrees(function, given(2.5), given(-1.0), given(30.0))


def reset_after_break(x):
    root = None
    while True:
        try:
            root = x
            break
        finally:
            root = positive_or_none(x)
    return root


def read_after_return(x):
    def search():
        root = None
        while True:
            if x < 0:
                return lambda: root
            root = x
            break
        return lambda: root

    return search()()


@pytest.mark.parametrize("function", [reset_after_break, read_after_return])
def test_a_variable_may_be_none_by_a_finally_or_for_a_closure(function):
    assert_agrees(function, given(2.5), given(-1.0))
