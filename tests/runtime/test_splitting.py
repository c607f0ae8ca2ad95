"""`jit` takes any function. CPython runs one that does not compile whole, but not its loops."""

import collections
import contextlib
import fractions
import inspect
import math
import sys
import traceback
import warnings

import numpy as np
import pytest

from loopwright import PerformanceWarning, UnsupportedError, jit, njit
from tests.support.oracle import assert_same_outcome, outcome_of

Fraction = fractions.Fraction
N = 300
calls = 0


def one(a):
    Fraction(1)
    total = 0
    for i in range(len(a)):
        total += a[i]
    return total, i


def returns_inside(a):
    Fraction(1)
    for i, x in enumerate(a):
        if x > N - 9:
            return i, x
    return None


def under_a_slow_loop(a):
    shares, last = [], None
    for step in range(1, 3):
        for i in range(len(a)):
            a[i] += step
            if a[i] < 0:
                last = i
        else:
            step += 1
        shares.append(Fraction(1, step))
    return shares, last


def raises_half_way(a):
    Fraction(1)
    for i in range(len(a) + 1):
        a[i] = -1


def squares(a):
    total = 0.0
    for x in a:
        total += x * x
    return total


def through_a_helper(a, *rest, scale=2, **named):
    return Fraction(int(squares(a)), scale), rest, named


def with_comprehension(a):
    with contextlib.nullcontext():
        for i in range(len(a)):
            a[i] = sum([i * k for k in range(3)])


def closing_over(shift):
    def shifted(a):
        Fraction(1)
        i = 0
        while i < len(a):
            a[i] += shift
            i += 1
        return i

    return shifted


def with_a_handler_inside(a):
    Fraction(1)
    for i in range(len(a)):
        try:
            share = 1 / (i % 3)
        except ZeroDivisionError:
            share = 0
        match i % 2, share:
            case 0, part:
                a[i] = part


def assigns_unless_it_skips(a):
    Fraction(1)
    for i in range(len(a)):
        if i % 5:
            step = 2
        else:
            continue
        try:
            share = step / (i % 3)
        except ZeroDivisionError:
            continue
        doubled: float = 2 * share
        a[i] = doubled


def read_by_a_handler(a):
    Fraction(1)
    try:
        for i in range(len(a) + 1):
            a[i] = 1
    except IndexError:
        return i


def read_by_a_closure(a):
    def current():
        return i

    Fraction(1)
    for i in range(len(a)):
        a[i] = current()


def assigns_a_global(a):
    global calls
    for calls in range(len(a)):
        a[calls] = 1
    return calls


def unbound_at_first(a):
    Fraction(1)
    for i in range(len(a)):
        if i:
            a[i] += previous  # noqa: F821
        previous = a[i]


def reflective(a):
    for i in range(len(a)):
        a[i] = len(locals())


def compares_identities(a):
    Fraction(1)
    pairs = [(1, 2), (3, len(a))]
    for i in range(len(a) + 1):
        last = pairs[i % 2]
    return [pair for pair in pairs if pair is not last]


def changes_what_is_looped_over(a):
    table, queue = dict.fromkeys(range(4), 0), collections.deque(range(3))
    del table[0]

    class Local:
        pass

    for key, _ in zip(table, queue, strict=True):
        Fraction(1)
        for x in a:
            table[key] += x
            queue[key - 1] += x
    return table, queue, Local.__qualname__


def generating(a):
    for x in a:
        yield x + 1


def lines_run_by_cpython(function, *arguments):
    count = 0

    def tracer(frame, event, _):
        nonlocal count
        count += event == "line"
        return tracer if frame.f_code.co_filename == __file__ else None

    previous = sys.gettrace()
    sys.settrace(tracer)
    try:
        outcome_of(function, arguments)
    finally:
        sys.settrace(previous)
    return count


SPLIT = [one, returns_inside, under_a_slow_loop, raises_half_way, through_a_helper]
SPLIT += [with_a_handler_inside, with_comprehension, closing_over(0.5), changes_what_is_looped_over]
SPLIT += [assigns_unless_it_skips]
WHOLE = [read_by_a_handler, read_by_a_closure, assigns_a_global, unbound_at_first, reflective]
WHOLE += [compares_identities]


@pytest.mark.parametrize("function", SPLIT + WHOLE)
def test_the_outcome_is_cpythons(function):
    fast = jit(function, cache=False)
    for size in (0, 1, N):
        actual, expected = (outcome_of(f, (np.arange(size) * 1.0,)) for f in (fast, function))
        assert_same_outcome(actual, expected)
    lines = lines_run_by_cpython(fast, np.arange(N) * 1.0)
    assert (lines < N / 3) == (function in SPLIT)


def warnings_of(function, *arguments):
    fast = jit(function, cache=False)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for result in (fast(*arguments), fast(*arguments)):
            assert not inspect.isgenerator(result) or list(result)
    return [each for each in caught if each.category is PerformanceWarning]


@pytest.mark.parametrize("function", [under_a_slow_loop, *WHOLE, generating])
def test_a_loop_left_to_cpython_gets_one_warning(function):
    (warning,) = warnings_of(function, np.ones(4))
    assert warning.filename == __file__
    assert function.__name__ in str(warning.message) and "Instead:" in str(warning.message)


def test_the_warning_names_the_line_and_the_cause():
    (warning,) = warnings_of(under_a_slow_loop, np.ones(4))
    assert warning.lineno == under_a_slow_loop.__code__.co_firstlineno + 9
    assert "`Fraction`" in str(warning.message)


@pytest.mark.parametrize("function", [one, through_a_helper, lambda a: Fraction(len(a))])
def test_no_warning_if_no_loop_is_left_to_cpython(function):
    assert not warnings_of(function, np.ones(4))


@pytest.mark.parametrize("decorator", [njit, jit(nopython=True), njit(cache=False)])
def test_nopython_refuses(decorator):
    with pytest.raises(UnsupportedError, match="Fraction"):
        decorator(one)(np.ones(4))


def test_any_arguments_and_keywords():
    fast, a = jit(through_a_helper), np.ones(3)
    for args, kwargs in [
        ((a, Fraction(2)), {}),
        ((a,), {"scale": 3, "other": 1}),
        ((a,), {"x": 1}),
    ]:
        assert fast(*args, **kwargs) == through_a_helper(*args, **kwargs)
    assert jit(lambda n: n % 7)(10**100) == 10**100 % 7


@pytest.mark.filterwarnings("ignore::loopwright.PerformanceWarning")
def test_a_refusal_for_one_type_leaves_the_others_compiled():
    fast = jit(squares)
    assert fast([Fraction(1, 2)]) == 0.25
    assert fast([0.5]) == 0.25
    assert lines_run_by_cpython(fast, [0.5] * N) == 0


def walk(depth):
    total = Fraction(1)
    for _ in range(min(depth, 1)):
        total += walk(depth - 1)
    return total


def test_a_recursive_helper_is_split_once():
    assert len(warnings_of(walk, 40)) <= 2


def test_a_traceback_names_the_function_and_the_loop():
    with pytest.raises(IndexError) as caught:
        jit(raises_half_way)(np.ones(3))
    frames = [(each.name, each.lineno) for each in traceback.extract_tb(caught.tb)]
    assert ("raises_half_way", raises_half_way.__code__.co_firstlineno + 2) in frames


class Base:
    def total(self, a):
        return Fraction(1)


class Derived(Base):
    weight = 1.0

    @jit
    def total(self, a):
        result = 0.0
        for x in a:
            result += x * Derived.weight
        return super().total(a) + int(result)


def test_a_method_keeps_its_class():
    assert Derived().total(np.ones(3)) == 4
    assert len(Derived.total.explain(Derived(), np.ones(3)).parts) == 1


def blends(a, b):
    weight = float(Fraction(1, 4))
    mixed = weight * a + (1 - weight) * np.sqrt(b)
    a += mixed * mixed
    return mixed, Fraction(1)


@pytest.mark.parametrize(("size", "parts"), [(9, 0), (9000, 1)])
def test_statements_on_large_arrays_are_compiled(size, parts):
    fast = jit(blends, cache=False)
    actual, expected = (outcome_of(f, (np.ones(size), np.arange(size))) for f in (fast, blends))
    assert_same_outcome(actual, expected)
    assert len(fast.explain(np.ones(9), np.arange(9)).parts) == parts


def has_three_causes(a):
    first = Fraction(1)
    second = first + 1
    for i in range(len(a)):
        a[i] += 1
        open(i)
    with contextlib.nullcontext():
        a[0] = second
    return squares(a)


def test_nopython_lists_every_cause():
    with pytest.raises(UnsupportedError) as caught:
        njit(has_three_causes)(np.ones(3))
    lines = [each.place.line for each in (caught.value, *caught.value.others)]
    assert [line - has_three_causes.__code__.co_firstlineno for line in lines] == [1, 5, 6]
    assert str(caught.value).count("Instead:") == 3


@pytest.mark.filterwarnings("ignore::loopwright.PerformanceWarning")
def test_the_report_has_the_causes_and_the_parts():
    fast = jit(under_a_slow_loop, cache=False)
    fast(np.ones(9))
    report = fast.explain(np.ones(9))
    found = report.to_dict()
    assert [each["line"] - fast.__code__.co_firstlineno for each in found["in_cpython"]] == [9]
    assert len(found["parts"]) == 1
    assert "Fraction" in str(report) and "a[i] += step" in str(report)


def test_a_function_that_only_copies_its_list_is_left_to_cpython():
    def first(items):
        return items[0]

    fast, items = jit(first, cache=False), [0.5] * 1_000_000
    assert [fast(items) for _ in range(30)] == [0.5] * 30
    assert lines_run_by_cpython(fast, items) == 1


def test_cpython_repeats_a_call_whose_integers_grow_too_wide():
    def factorial(n, seen):
        product = 1
        for k in range(2, n + 1):
            seen.append(product := product * k)
        return product

    def also_writes(n, out):
        out[0] += 1
        return factorial(n, [])

    fast, seen = jit(factorial, cache=False), [1]
    with pytest.warns(PerformanceWarning, match="64 bits"):
        assert fast(30, seen) == math.factorial(30)
    assert seen == [math.factorial(k) for k in range(1, 31)]
    for function, other in ((jit(also_writes), np.zeros(1)), (njit(factorial), [1])):
        with pytest.raises(OverflowError):
            function(30, other)


def test_a_loop_under_errstate_sees_what_a_closure_assigns():
    @jit
    def numbered(a):
        Fraction(1)
        count = 0

        def step():
            nonlocal count
            count += 1

        with np.errstate(all="raise"):
            for i in range(len(a)):
                step()
                a[i] = count
        return a

    assert numbered(np.zeros(3)).tolist() == [1, 2, 3]
