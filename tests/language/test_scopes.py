"""Closures, generator expressions, and the variables that they share with their makers."""

import numpy as np
import pytest

from loopwright import UnsupportedError
from tests.support.data import given
from tests.support.oracle import assert_agrees, compiled


def running_totals(n):
    total = 0
    return [total := total + k / 2 for k in range(n)], total


def first_hit(n):
    if any((hit := k * k) > 5 for k in range(n)):
        return hit
    return -hit


def seen_by_the_loop(n):
    kept = []
    for x in (y for k in range(n) if (y := k % 3)):
        kept.append(x + y)
    return kept


def first_iterable_outside(k):
    return sum(k * j for k in range(k, 6) for j in range(k)), k


def leaving_all_clauses(n):
    for x in (i * j for i in range(n) for j in (1, 2.5, 3) if i != j):
        if x > 4:
            break
    else:
        return None
    return x


def generator_of_a_generator(n):
    return max((x + 1 for x in (k * k for k in range(n)) if x % 2), default=None)


def counting(n):
    count = 0

    def bump(by):
        nonlocal count
        count += by

    for k in range(n):
        bump(k if k < 3 else 0.5)
    return count


def _counter(start):
    def following():
        nonlocal start
        start += 1
        return start

    return following


def separate_counters(n):
    first, second = _counter(n), _counter(10)
    return first(), first(), second(), first()


def _scaler(factor):
    return lambda x, shift=factor: x * factor + shift


def made_in_branches_and_loops(n):
    f = _scaler(n) if n > 2 else _scaler(0.5)
    for k in range(n):
        f = _scaler(f(k))
    return f(1), [g(2) for g in [_scaler(k) for k in range(n)]]


def _composed(f, g):
    return lambda x: f(g(x))


def late_binding(n):
    twice = _composed(lambda x: x * n, _scaler(2))
    n += 1
    return twice(3)


FUNCTIONS = [
    *(running_totals, first_hit, seen_by_the_loop, first_iterable_outside, leaving_all_clauses),
    *(generator_of_a_generator, counting, separate_counters, made_in_branches_and_loops),
    late_binding,
]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_a_function_with_inner_scopes(function):
    assert_agrees(function, *(given(n) for n in (5, 0, 2)))


def _generator(a):
    if a.ndim > 1:
        yield 0
    return 1


def with_a_local_generator(a):
    def inner():
        if False:
            yield 0
        return 1

    return inner()


@pytest.mark.parametrize("function", [_generator, lambda a: _generator(a), with_a_local_generator])
def test_a_yield_that_never_runs_still_makes_a_generator(function):
    with pytest.raises(UnsupportedError, match="A generator"):
        compiled(function)(np.ones(2))
