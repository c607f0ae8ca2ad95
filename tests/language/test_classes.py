"""Plain classes, dataclasses and enums."""

import enum
import functools
import logging
import math
from dataclasses import InitVar, dataclass, field, replace

import numpy as np
import pytest

from loopwright import UnsupportedError
from tests.support.oracle import assert_agrees, assert_same, compiled
from tests.support.remarks import verdicts


@dataclass(frozen=True, order=True)
class Vec:
    x: float
    y: float = 0.0

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y) if isinstance(other, Vec) else NotImplemented

    def __rmul__(self, k):
        return Vec(k * self.x, k * self.y)

    def __neg__(self):
        return replace(self, x=-self.x)

    def __abs__(self):
        return math.hypot(self.x, self.y)

    @classmethod
    def unit(cls):
        return cls(1.0)

    @staticmethod
    def dot(a, b):
        return a.x * b.x + a.y * b.y


@dataclass
class Particle:
    at: Vec
    speed: Vec = field(default_factory=Vec.unit)
    trail: list = field(default_factory=list)
    tags: list = field(default_factory=lambda: ["new"])
    mass: float = field(init=False, default=1.0)
    scale: InitVar[float] = 1.0

    def __post_init__(self, scale):
        self.mass *= scale

    def move(self, dt):
        self.trail.append(self.at)
        self.at += dt * self.speed


class Node:
    __slots__ = ("key", "left", "right")

    def __init__(self, key):
        self.key, self.left, self.right = key, None, None

    def insert(self, key):
        if key < self.key:
            self.left = self.left.insert(key) if self.left else Node(key)
        else:
            self.right = Node(key) if self.right is None else self.right.insert(key)
        return self


def depth(node):
    return 0 if node is None else 1 + max(depth(node.left), depth(node.right))


class Shape:
    sides = 0

    def __init__(self, size):
        self.__size = size

    @property
    def size(self):
        return self.__size

    @size.setter
    def size(self, value):
        self.__size = abs(value)

    def area(self):
        return self.size**2


class Circle(Shape):
    def __init__(self, size, *, label="round"):
        super().__init__(size)
        self.label = label

    def area(self):
        return math.pi * super().area()


class Grid:
    def __init__(self, n):
        self.u, self.time, self.log = np.linspace(0, 1, n) ** 2, 0, logging.getLogger("grid")

    def __len__(self):
        return len(self.u)

    def __getitem__(self, at):
        return self.u[at]

    def __setitem__(self, at, value):
        self.u[at] = value

    def __call__(self, x):
        return x * self.u.max()

    def step(self, count):
        for _ in range(count):
            new = self.u.copy()
            for i in range(1, len(self) - 1):
                new[i] += 0.1 * (self[i - 1] - 2 * self.u[i] + self[i + 1])
            self.u = new
            self.time += 0.5


@functools.total_ordering
class Version:
    def __init__(self, n):
        self.n = n

    def __eq__(self, other):
        return self.n == other.n

    def __lt__(self, other):
        return self.n < other.n

    def __hash__(self):
        return hash(self.n)


class State(enum.Enum):
    WELL = "s"
    ILL = "i"

    @property
    def other(self):
        return State.ILL if self is State.WELL else State.WELL


class Level(enum.IntEnum):
    LOW = 0
    HIGH = 2


def vectors(a):
    total = Vec(0.0)
    for x in a:
        total += x * -Vec(1.0, y=2)
    return (
        total,
        abs(total),
        Vec.dot(total, Vec.unit()),
        total == Vec(1),
        total < Vec(3),
        total != 1,
    )


def swarm(a):
    particles = [Particle(Vec(x), scale=2) for x in a]
    for p in particles * 2:
        p.move(0.5)
    return particles, particles[0] in particles, sorted(p.at for p in particles)


def tree(a):
    root = Node(4.0)
    for x in a:
        root.insert(x)
    return depth(root), root


def shapes(a):
    items = [Circle(x) if x > 3 else Shape(x) for x in a]
    items[0].size, items[1].sides = -2.0, 4
    return [(s.area(), s.sides, isinstance(s, Circle | int), type(s).sides) for s in items], items


def keys(a):
    counts, plain = {}, Shape(1)
    for x in a:
        counts[Vec(x // 2)] = counts.get(Vec(x // 2), 0) + 1
    versions = {Version(int(x) % 3) for x in a}
    return counts, sorted(v.n for v in versions), Version(1) >= Version(2), {plain: 1}[plain]


def states(a):
    state, seen = State("s"), []
    for x in a:
        state = state.other if x > 4 else state
        seen.append(state)
    level = Level(int(a[0]) % 3)
    return seen, [(s.name, s.value) for s in State], State["ILL"], a[level], level + 1, a == level


def bound_method(a):
    move = (p := Particle(Vec(a[0]))).move
    move(1.0)
    return p


def assigns_frozen(a):
    Vec(1).x = 2


def lacks_attribute(a):
    return [s.label for s in (Circle(1), Shape(2))]


def slot_unknown(a):
    Node(1).colour = 2


@pytest.mark.parametrize(
    "function",
    [
        *(vectors, swarm, tree, shapes, keys, states, bound_method),
        *(assigns_frozen, lacks_attribute, slot_unknown),
        lambda a: Vec(1) + 1,
        lambda a: Vec(),
        lambda a: Level(7),
        lambda a: Shape(1) < Shape(2),
        lambda a: {Particle(Vec(1)): 1},
    ],
)
def test_objects_made_inside(function):
    assert_agrees(function, lambda: (np.array([5.0, 1, 7, 3, 3, 9]),), lambda: ([2.5, 8.0],))


def test_methods_of_an_argument_that_is_only_read():
    def probe(grid, shape, apply):
        return grid(2.0) + grid[1] + len(grid), shape.area(), shape.label, apply(), bool(grid)

    makers = [lambda n=n: (Grid(n), Circle(n), Shape(n).area) for n in range(7, 20)]
    fast = compiled(probe)
    for make in makers:
        assert_same(fast(*make()), probe(*make()))
    assert fast.compilations <= 3


def test_an_argument_shows_every_change_also_after_an_exception():
    def run(grid, same, count):
        grid.step(count)
        same[0] = grid.time
        grid.extra = [grid is same]
        return grid[99]

    def make(n):
        grid = Grid(n)
        return grid, grid, 3

    assert_agrees(run, lambda: make(200), lambda: make(50), lambda: (Grid(100), Grid(8), 0))


def test_a_list_of_objects_from_outside():
    def move_all(particles, first):
        for p in particles:
            p.move(first.mass)
        first.tags.append("first")
        return first

    def make():
        particles = [Particle(Vec(n, 0.5)) for n in range(50)]
        return [*particles, particles[0]], particles[1]

    fast = assert_agrees(move_all, make, make)
    particles, first = make()
    assert fast(particles, first) is first


def test_a_long_ring_needs_no_recursion():
    def turn(start):
        node, total = start.right, 0
        while node is not start:
            total, node.left, node = total + node.key, start, node.right
        return total

    nodes = [Node(n) for n in range(100_000)]
    for node, following in zip(nodes, nodes[1:] + nodes[:1], strict=True):
        node.right = following
    assert compiled(turn)(nodes[0]) == sum(range(100_000))
    assert nodes[-1].left is nodes[0]


@pytest.mark.parametrize("wrap", [lambda shape: shape, lambda shape: [shape]])
def test_methods_that_are_replaced(wrap):
    class Own(Shape):
        def double(self):
            return 2 * self.size

    fast = compiled(lambda x: (x[0] if isinstance(x, list) else x).area())
    shape = Own(3)
    assert fast(wrap(shape)) == 9
    Own.area = lambda self: 1
    assert fast(wrap(shape)) == 1
    shape.area = lambda: 5
    assert fast(wrap(shape)) == 5


def test_enums_from_outside():
    def infect(people, level):
        for at, state in enumerate(people):
            people[at] = state.other
        return dict.fromkeys(people, level)

    assert_agrees(infect, lambda: ([State.WELL, State.ILL, State.WELL], Level.HIGH))


def test_an_attribute_that_cannot_enter_is_refused_only_if_it_is_used():
    def noisy(grid):
        grid.time += 1
        return grid.log

    with pytest.raises(UnsupportedError, match=r"`Grid\.log` is a Logger"):
        compiled(noisy)(Grid(3))


def test_a_loop_over_an_attribute_is_optimised_like_any_other():
    report = compiled(Grid.step).explain(Grid(1000), 2)
    assert "vectorised" in verdicts(report, "for i in range(1")


def test_an_object_that_goes_nowhere_is_not_allocated():
    def length(a, keep):
        v = Vec(a, 1.0)
        return abs(v), v if keep is not None else None

    assert "lw.new" not in compiled(length).explain(2.0, None).mlir("lower")
    assert "lw.new" in compiled(length).explain(2.0, 1).mlir("lower")


class Base(enum.StrEnum):
    A = "a"
    C = "c"

    @property
    def doubled(self):
        return self.value * 2


def test_a_member_that_is_a_string_is_a_key_like_that_string():
    def look_up(base, table):
        return table.get(base, 0.0), {Base.A: 1, Base.C: 2}[base], base in {Base.A, "t"}

    assert_agrees(look_up, lambda: (Base.A, {"a": 1.0}), lambda: (Base.C, {"a": 1.0}))


def test_a_member_has_its_properties():
    assert_agrees(lambda base: base.doubled, lambda: (Base.C,))


class Link:
    def __init__(self, value, rest):
        self.value, self.rest = value, rest


def test_an_attribute_is_assigned_through_a_link_that_may_be_none():
    def reverse(n, overrun):
        link = last = None
        for value in range(n):
            link = Link(value, link)
        while link is not None:
            link.rest, last, link = last, link, link.rest
        if overrun:
            link.value = 0
        return last.value, last.rest.value

    assert_agrees(reverse, lambda: (4, False), lambda: (4, True))
