"""Dicts and their subclasses, `heapq` and `bisect`."""

import bisect
import heapq
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from tests.support.oracle import assert_agrees, compiled

SETTINGS = {"rate": 0.5, "steps": 3}


def perform(d, action, key):
    if action < 4:
        d[key] = d.get(key, 0) + action
    elif action == 4:
        return d.pop(key, None), d.setdefault(key + 1, 0.5)
    elif action == 5 and d:
        return d.popitem()
    elif action == 6 and key in d:
        del d[key]
    elif action == 7 and key == 0:
        d.clear()
    return len(d), key in d, list(reversed(d))[:2]


def scripts(count, actions, keys):
    for seed in range(count):
        rng = random.Random(seed)
        yield [(rng.randrange(actions), rng.choice(keys)) for _ in range(rng.randint(1, 300))]


def test_random_operations_on_an_argument():
    def script(d, steps):
        return [perform(d, action, key) for action, key in steps], d, list(d.items())

    keys = [*range(-9, 40), 2**61, 1.0, 2.5]
    makers = [lambda s=s: ({3: 1, 2.5: 2}, [(0, 1), (0, 0.5), *s]) for s in scripts(60, 8, keys)]
    assert_agrees(script, *makers)


def grouped(a):
    groups = defaultdict(list)
    for at, x in enumerate(a):
        groups[x % 3, "k"].append(at)
    return groups, {key: sum(items) for key, items in groups.items() if items}


def changes_size(a):
    d = {x: x for x in a}
    for key in d:
        d[key + 100] = 0


def shortest(a):
    heap, order = [(x % 5, at) for at, x in enumerate(a)], []
    heapq.heapify(heap)
    for x in a:
        order.append(heapq.heappushpop(heap, (x % 7, -1)))
        heapq.heappush(heap, (x, 0))
        order += [heapq.heappop(heap), heapq.heapreplace(heap, (x % 4, 9))]
    return heap, order


def kept_sorted(a):
    items = []
    for x in a:
        bisect.insort(items, x % 5)
    return items, bisect.bisect_left(items, 2), bisect.bisect(a, 3, 1, key=lambda x: x // 2)


def joined(a):
    out = None
    for x in a:
        out = np.array([x]) if out is None else np.concatenate((out, np.array([x])))
    return out


CASES = {
    "grouped": grouped,
    "changes size": changes_size,
    "heap": shortest,
    "bisect": kept_sorted,
    "an array that starts as None": joined,
    "missing": lambda a: {1: 2}[a[0]],
    "unhashable": lambda a: {1: 2}.get(a),
    "equal keys": lambda a: {x: x for x in (1, 1.0, True, a[1], 1 + 0j)},
    "global": lambda a: [a * SETTINGS["rate"] for _ in range(SETTINGS["steps"])],
    "merged": lambda a: ({**SETTINGS, 3: a[0]} | dict([(5, 6)], k=1), {1: 2} == {1.0: 2}, {} != {}),
    "counted": lambda a: (Counter(a % 4).most_common(2), Counter(a)[99], Counter(a % 2)),
    "method as key": lambda a: max({x: -x for x in a}, key={x: x % 5 for x in a}.get),
    "views": lambda a: (sorted({x: -x for x in a}.values()), 2 in {2: 1}.keys()),
    "factory": lambda a: defaultdict(lambda: 1.5, {1: 2})[a[0]],
    "hash": lambda a: [hash(x) for x in (-1, -0.3, 1e300, 2**70, (1, (2.5, a[3])), 1 - 2j)],
}


@pytest.mark.parametrize("name", CASES)
def test_the_outcome_is_cpythons(name):
    assert_agrees(CASES[name], lambda: (np.arange(17),))


def test_an_argument_keeps_its_identity_and_shows_changes_after_an_error():
    def fill(first, second):
        first[1].append(2)
        second[3].append(len(first))
        return first, first.pop(9)

    d = defaultdict(list, {1: [0]})
    with pytest.raises(KeyError) as caught:
        compiled(fill)(d, d)
    assert (d, caught.value.args) == ({1: [0, 2], 3: [2]}, (9,))
