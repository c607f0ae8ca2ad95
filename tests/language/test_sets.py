"""Sets of numbers have CPython's order, also as arguments and results."""

import random

import numpy as np
import pytest

from loopwright import UnsupportedError
from tests.support.oracle import assert_agrees, compiled


def change(s, other, action, key):
    if action < 6:
        s.add(key)
    elif action < 8:
        s.discard(key)
    elif action == 8 and s:
        other.add(s.pop())
    elif action == 9:
        other.update(range(key % 50, key % 50 + 9, 2))
    elif action == 10:
        s |= other
    elif action == 11:
        other -= s
    elif action == 12:
        s ^= other
    elif action == 13:
        other &= s


def combined(s, t):
    others = list(t)
    by_name = s.union(others), s.intersection(others), s.difference(others), s.copy()
    return s | t, s & t, s - t, t - s, s ^ t, frozenset(s), by_name, s <= t, s == t, s > t


def make(seed):
    rng = random.Random(seed)
    keys = [rng.randrange(-(3 ** (seed % 30)), 3 ** (seed % 30) + 9) for _ in range(40)]
    steps = [(rng.randrange(14), rng.choice(keys)) for _ in range(rng.randint(1, 150))]
    first = set(keys[: 1 + seed % 40])
    first -= set(keys[1:9]) - {keys[0]}
    return first, {rng.choice(keys) for _ in range(1 + seed % 7 * seed)}, steps


def test_changes_to_arguments():
    def script(s, other, steps):
        for action, key in steps:
            change(s, other, action, key)
        return list(s), list(other)

    assert_agrees(script, *(lambda seed=seed: make(seed) for seed in range(300)))


def test_new_sets_from_two():
    assert_agrees(combined, *(lambda seed=seed: make(seed)[:2] for seed in range(300)))


def grows_in_a_loop(a):
    s = {1}
    for x in s:
        s.add(x + 1)


CASES = {
    "grows in a loop": grows_in_a_loop,
    "floats and tuples": lambda a: ({x / 7 for x in a}, {(x, -x % 3) for x in a}),
    "literals": lambda a: ({64, 8, 0, 16, 3, 40}, {8, 0}, {24, 8, 16}, {a[8], *a[::4], 64}),
    "searches": lambda a: [x in {1, 2, 3} and x not in {2.0, 7} for x in a],
    "missing": lambda a: set(a).remove(-1),
    "strings": lambda a: ({"a", "b"} == {"b", "a"}, {"x", None} - {None}),
    "large": lambda a: list(set(np.arange(90_000) * 7919 % 1_000_003))[::999],
}


@pytest.mark.parametrize("name", CASES)
def test_the_outcome_is_cpythons(name):
    assert_agrees(CASES[name], lambda: (np.arange(17),))


def test_an_argument_whose_order_would_be_lost_is_refused():
    with pytest.raises(UnsupportedError, match="set with `None`"):
        compiled(lambda s: list(s))({(1, None)})
