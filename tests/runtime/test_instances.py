"""One specialisation serves any number of instances and closures, and keeps none of them alive."""

import gc
import sys
import weakref
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from loopwright import jit
from loopwright.dispatch.rebindings import VALUES_OF_AN_INPUT
from tests.support.loads import observe
from tests.support.oracle import compiled

MANY = 10_000


def loads(call, subjects, expected):
    """How often code had to be loaded, to give the right answer for each subject twice."""
    with observe() as uses:
        for _ in range(2):
            assert [call(each) for each in subjects] == [expected(each) for each in subjects]
    return len(uses)


def scaler(k, shift=0.0):
    return lambda x, offset=shift: x * k + offset


def test_many_instances():
    class Body:
        gravity = 9.8

        def __init__(self, n):
            self.mass, self.place = float(n), np.full(3, n)
            self.parts = (n, SimpleNamespace(size=n + 0.5))
            self.steps, self.law, self.unit = range(n, n + 2), scaler(n, -n), "".join("kg")

        @compiled
        def weight(self, x):
            total = self.mass * type(self).gravity + self.place[1] + self.law(x)
            for step in self.steps:
                total += step * self.parts[0] + self.parts[1].size
            return total if self.unit == "kg" else 0.0

    bodies = [Body(n) for n in range(MANY)]
    plain = Body.weight.py_func
    assert loads(lambda body: body.weight(2.0), bodies, lambda body: plain(body, 2.0)) == 3
    Body.gravity = 1.6
    assert bodies[7].weight(2.0) == plain(bodies[7], 2.0)

    references = [weakref.ref(part) for b in bodies for part in (b, b.place, b.law)]
    del bodies
    assert not any(reference() for reference in references)


def test_instances_that_are_equal_but_hold_other_arrays():
    @dataclass
    class Counter:
        counts: np.ndarray

        @compiled
        def bump(self):
            self.counts[0] += 1

    first, second = Counter(np.zeros(1)), Counter(np.zeros(1))
    first.bump()
    first.counts[0] = 0
    second.bump()
    assert (first.counts[0], second.counts[0]) == (0, 1)


def test_instances_that_differ_in_more_than_numbers():
    shared = SimpleNamespace(k=1)

    def k_of(part):
        return part.k

    class Pair:
        __slots__ = ("axis", "left", "right", "table")

        def __init__(self, n):
            self.axis, self.table = n % 2, np.arange(6, dtype="fi"[n % 3 == 0]).reshape(2, 3)
            self.left = SimpleNamespace(k=n) if n % 5 else shared
            self.right = self.left if n % 7 == 0 else SimpleNamespace(k=-n)

        @compiled
        def read(self):
            same = self.left is self.right, self.left is shared
            return same, k_of(self.left), k_of(self.right), self.table.shape[self.axis]

    pairs = [Pair(n) for n in range(420)]
    assert loads(Pair.read, pairs, Pair.read.py_func) < 16
    del pairs[0].table
    with pytest.raises(TypeError, match="no attribute `table`"):
        pairs[0].read()


def test_many_closures_as_arguments():
    fast = compiled(lambda functions, x: functions[0](x) + functions[1](x))
    pairs = [(scaler(n, n / 2), jit(scaler(-2 * n))) for n in range(MANY)]
    plain = lambda pair: pair[0](3) + pair[1].py_func(3)
    assert loads(lambda pair: fast(pair, 3), pairs, plain) == 3
    references = [weakref.ref(function) for pair in pairs for function in pair]
    del pairs
    gc.collect()
    assert not any(reference() for reference in references)


def test_closures_with_the_same_code_and_other_globals():
    fast = compiled(lambda function: function())
    model = lambda: MANY
    functions = [type(model)(model.__code__, {"MANY": np.ones(n)}) for n in (1, 2)]
    assert [len(fast(function)) for function in functions * 2] == [1, 2, 1, 2]


def test_many_compiled_closures_share_their_code(monkeypatch):
    from loopwright import backend

    compilations, compile_program = [], backend.compile_program

    def counting(*arguments):
        compilations.append(arguments)
        return compile_program(*arguments)

    def make(k):
        return jit(lambda x: x * k)

    monkeypatch.setattr(backend, "compile_program", counting)
    assert [make(k)(2) for k in range(200)] == list(range(0, 400, 2))
    assert len(compilations) == VALUES_OF_AN_INPUT + 1


def test_a_global_tuple_that_is_rebound_for_every_call():
    fast = compiled(lambda: state[0] + state[1][0])

    def call(n):
        nonlocal state
        state = n, np.full(1, n)
        return fast()

    state = None
    assert loads(call, range(100), lambda n: 2 * n) == 3


def test_calls_leave_no_references_behind():
    class Holder:
        @compiled
        def first(self, x):
            return self.data[0] + self.law(x)

    holder = Holder()
    holder.data, holder.law = np.ones(1), scaler(2.0)
    watched = (holder, holder.data, holder.law, holder.law.__closure__, holder.law.__defaults__)
    holder.first(1), holder.first(1.0)
    gc.collect()
    before = list(map(sys.getrefcount, watched))
    for _ in range(100):
        holder.first(1), holder.first(1.0)
    assert list(map(sys.getrefcount, watched)) == before


def test_methods_that_return_their_own_objects():
    class Node:
        def __init__(self):
            self.child = SimpleNamespace()

        @compiled
        def pick(self, both):
            return (self, (self.child, 1)) if both else self

    nodes = [Node() for _ in range(MANY)]
    assert loads(lambda node: node.pick(False), nodes, lambda node: node) == 1
    assert all(node.pick(both=True)[1][0] is node.child for node in nodes)
    first = weakref.ref(nodes[0])
    del nodes
    gc.collect()
    assert first() is None
