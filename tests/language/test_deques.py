"""`collections.deque`, all of which is in `stdlib/containers/deque.py`."""

import random
from collections import deque

import numpy as np
import pytest

from tests.support.data import given
from tests.support.oracle import assert_agrees, compiled


def distances(neighbours, start):
    found, frontier = np.full(len(neighbours), -1), deque([(start, 0)])
    while frontier:
        node, steps = frontier.popleft()
        if found[node] < 0:
            found[node] = steps
            frontier.extend((other, steps + 1) for other in neighbours[node])
    return found


def test_a_breadth_first_search():
    assert_agrees(distances, lambda: ([[(k * 3) % 40, (k + 7) % 40] for k in range(40)], 1))


def perform(items, action, n):
    if action < 3:
        return items.append(n)
    if action < 6:
        return items.appendleft(n / 2)
    if action < 8:
        return items.pop() if action == 6 else items.popleft()
    if action == 8:
        return items.rotate(n), items.reverse()
    if action == 9:
        return items.insert(n, 0), items.count(0), items.index(0)
    if action == 10:
        items[n] += 1
        del items[-n]
    if action == 11:
        items.extendleft(items)
        items.remove(n)
    return items.maxlen, list(reversed(items)), n in items, items == items.copy(), items + items


@pytest.mark.parametrize("maxlen", [None, 0, 5])
def test_random_operations_on_an_argument(maxlen):
    def script(items, steps):
        return [perform(items, action, n) for action, n in steps]

    def make(seed):
        rng = random.Random(seed)
        steps = [(rng.randrange(13), rng.randint(-3, 3)) for _ in range(rng.randint(1, 30))]
        return deque(range(1 + seed % 12), maxlen), steps

    assert_agrees(script, *(lambda seed=seed: make(seed) for seed in range(150)))


def test_a_window_is_returned_with_its_limit():
    def window(a):
        last = deque(maxlen=3)
        for x in a:
            last.append([x])
        return last, np.array(last)

    assert assert_agrees(window, given(np.arange(5.0)))(np.ones(1))[0].maxlen == 3


def test_a_change_while_looping_raises():
    def spin(items):
        for item in items:
            items.append(item)

    with pytest.raises(RuntimeError, match="mutated"):
        compiled(spin)(deque([1]))
