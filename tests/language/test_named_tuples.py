"""Named tuples as arguments, results and globals, with what their classes add."""

import math
from collections import namedtuple
from typing import NamedTuple

import numpy as np
import pytest

from loopwright import UnsupportedError
from tests.support.data import given
from tests.support.oracle import assert_agrees, compiled

Point = namedtuple("Point", "x y z", defaults=[0.0])


class Vector(NamedTuple):
    x: float
    y: float = 1.0

    @property
    def norm(self):
        return math.hypot(self.x, self.y)

    @classmethod
    def diagonal(cls, size):
        return cls(size, size)

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return self._replace(x=factor * self.x, y=factor * self.y)

    def __neg__(self):
        return -1 * self

    def dot(self, other):
        return self.x * other.x + self.y * other.y


class Span(namedtuple("Span", "low high")):
    UNIT = 10

    def __new__(cls, a, b=0):
        return super().__new__(cls, min(a, b), max(a, b))

    @property
    def high(self):
        return self[1] * self.UNIT


ORIGIN = Point(1, 2.0, np.arange(3))
USES = {
    "built": lambda k: (Point(k, z=1, y=2), Point(k, 2), Point._make(range(k, k + 3))),
    "as a tuple": lambda k: (
        Point(1, 2)[k],
        Point(1, 2) == (1, 2, 0),
        [*Point(k, 2)],
        Point._fields,
    ),
    "global": lambda k: ORIGIN._replace(x=ORIGIN.z[k]),
    "methods": lambda k: (Vector(k).norm, Vector.diagonal(k).dot(Vector(3, 4))),
    "operators": lambda k: sum((2 * Vector(k) for k in range(k)), -Vector(0.5)),
    "own new": lambda k: (Span(5, k), Span(k).high, Span._make((5, k))),
    "in a list": lambda k: [Vector(at) for at in range(k)],
    "too few": lambda k: Point(k),
    "twice": lambda k: Point(k, 1, x=2),
}


@pytest.mark.parametrize("name", USES)
def test_a_use(name):
    assert_agrees(USES[name], given(2), given(0))


def test_an_argument_has_its_own_class():
    def move(p):
        return p._replace(x=p.x + 1), p + p

    assert_agrees(move, lambda: (Point(1, 2),), lambda: (Vector(1, 2),), lambda: ((1, 2),))
    assert_agrees(lambda vs: [v.norm for v in vs], lambda: ([Vector(3, 4), Vector(0.5)],))


def test_a_method_that_is_replaced_is_noticed(monkeypatch):
    fast = compiled(lambda v: v.dot(v))
    assert fast(Vector(2, 3)) == 13
    monkeypatch.setattr(Vector, "dot", lambda self, other: -1)
    assert fast(Vector(2, 3)) == -1


def test_a_class_that_indexes_in_its_own_way_is_refused():
    class Odd(Point):
        def __getitem__(self, at):
            return 0

    with pytest.raises(UnsupportedError, match="subclass of tuple"):
        compiled(lambda p: p[0])(Odd(1, 2))


class Ranked(namedtuple("Ranked", "x y")):
    WEIGHT = 2

    def __lt__(self, other):
        return self.y < other.y

    def __radd__(self, other):
        return 5

    def __call__(self, k):
        return self.x * k


class Heir(Ranked):
    def __radd__(self, other):
        return 6


def test_operators_are_found_in_pythons_order():
    def operators(a, b):
        return a < b, a > b, max(a, b), a + b, (1, 2) + a, a(3)  # noqa: RUF005

    assert_agrees(operators, *(lambda k=k: (Ranked(1, 5), k(2, 3)) for k in (Ranked, Heir)))


def test_an_attribute_beside_the_fields_is_refused_on_any_call():
    fast, item = compiled(lambda a: a.WEIGHT), Ranked(1, 2)
    assert fast(item) == 2
    item.WEIGHT = 50
    with pytest.raises(UnsupportedError, match="beside its fields"):
        fast(item)


def test_an_operator_that_the_class_gains_later(monkeypatch):
    fast = compiled(lambda a: a * 2)
    assert fast(Ranked(1, 2)) == (1, 2, 1, 2)
    monkeypatch.setattr(Ranked, "__mul__", lambda self, k: self.x * k, raising=False)
    assert fast(Ranked(1, 2)) == 2
