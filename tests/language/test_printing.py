"""Output is an effect: it happens as often as in Python, and in the same order."""

import numpy as np
import pytest

from tests.support.oracle import assert_same_outcome, compiled, outcome_of


def constant_text(a, n):
    for _ in range(n):
        print("tick")


def twice_in_a_row(a, n):
    print("same", n)
    print("same", n)


def in_a_while(a, n):
    while n:
        print()
        n -= 1


def _countdown(n):
    for k in range(3):
        print("helper", k)
    return n


def in_an_invariant_helper(a, n):
    for i in range(n):
        a[i] = _countdown(n)


def in_a_recursion(a, n):
    for _ in range(2):
        _descend(n)


def _descend(n):
    print("level")
    if n:
        _descend(n - 1)


def between_nests(a, n):
    for i in range(len(a)):
        a[i] += 1
        print("first")
    for i in range(len(a)):
        print("second", n)
        a[i] *= 2


def before_an_error(a, n):
    for _ in range(n):
        print("before")
        a[0] = 1 // (n - 4)


@pytest.mark.parametrize(
    "function",
    [
        constant_text,
        twice_in_a_row,
        in_a_while,
        in_an_invariant_helper,
        in_a_recursion,
        between_nests,
        before_an_error,
    ],
)
def test_prints_what_python_prints(function, capsys):
    expected, text = outcome_of(function, (np.zeros(5), 4)), capsys.readouterr().out
    assert_same_outcome(outcome_of(compiled(function, stress=True), (np.zeros(5), 4)), expected)
    assert capsys.readouterr().out == text != ""
