"""The order in which a region's statements run: a tree of loops over named variables.

A loop has no bounds of its own. It covers whatever the statements under it need.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import TypeAlias

from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import (
    Buffer,
    Index,
    Region,
    SourceLoop,
    Statement,
    Use,
    uses_of,
)
from loopwright.polyhedral.model.sets import Set, used_names


class Order(Enum):
    SEQUENTIAL = auto()
    PARALLEL = auto()
    #: Parallel but for scalars that can be accumulated in parts.
    REDUCING = auto()


@dataclass(frozen=True)
class Grid:
    """Says that a variable numbers tiles of these source loops, and takes multiples of `step`.

    The statements' domains say what each tile holds, but know nothing of the multiples.
    """

    step: Linear
    counters: tuple[str, ...]
    #: The scalars of which each tile may accumulate a part.
    totals: tuple[Buffer, ...] = ()


@dataclass(eq=False)
class Loop:
    """A loop over all the values of `variable` that the statements under it need.

    With `lanes`, its iterations run in vectors; see `scf.LANE_SHAPE` for `shape`.

    One that is `unrolled` covers exactly the innermost tile of its variable.
    """

    variable: str
    children: list[Node]
    order: Order = Order.SEQUENTIAL
    lanes: int = 0
    shape: str = ""
    unrolled: bool = False
    is_short: bool = False
    grid: Grid | None = None


@dataclass(eq=False)
class Tile:
    """Runs its children once for each `size` values of `variable`, which begin at `start`.

    With `threads` the tiles are tasks, as many as the work is worth, and `size` divides theirs.
    """

    variable: str
    start: str
    size: int
    children: list[Node]
    threads: bool = False
    reductions: Sequence[Buffer] = ()
    #: The smallest size that is worth making a task of, if there are too few for all threads.
    least: int = 1
    #: With a grid, each task is one of its tiles.
    grid: Grid | None = None
    #: If not 0, only so many children run side by side. For the others, the tasks take turns.
    ahead: int = 0

    @property
    def has_fixed_size(self) -> bool:
        return not self.threads


@dataclass(eq=False)
class Strip(Tile):
    """A tile of a source loop in speculative code, whose size is chosen at run time.

    All checks of one strip have passed before the next begins. If it `grows`, each is longer than
    the last. The stores to `buffers` are committed after each.
    """

    grows: bool = False
    buffers: Sequence[Buffer] = ()

    @property
    def has_fixed_size(self) -> bool:
        return False


@dataclass(eq=False)
class Choice:
    """Two ways to do the same work: `children` where `condition` holds, and else `otherwise`."""

    condition: Set
    children: list[Node]
    otherwise: list[Node] = field(default_factory=list)


Node: TypeAlias = Loop | Tile | Choice | Statement


def children_of(node: Node) -> list[Node]:
    if isinstance(node, Statement):
        return []
    return node.children + node.otherwise if isinstance(node, Choice) else node.children


def walk(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from walk(children_of(node))


def leaves(*nodes: Node) -> list[Statement]:
    return [node for node in walk(nodes) if isinstance(node, Statement)]


def general_leaves(node: Node) -> list[Statement]:
    """The statements, but for the special sides of choices, whose domains hold only there."""
    if isinstance(node, Statement):
        return [node]
    children = node.otherwise if isinstance(node, Choice) else node.children
    return [statement for child in children for statement in general_leaves(child)]


def use_of(buffer: Buffer, node: Node) -> Use:
    return uses_of(buffer, leaves(node))[0]


def source_loops(region: Region, node: Loop | Tile) -> list[SourceLoop]:
    """The loops as written whose counters move with this one's variable."""
    origins = (c for s in leaves(node) for c, value in s.origin.items() if value[node.variable])
    return [region.loops[counter] for counter in (node.grid.counters if node.grid else origins)]


def hottest(statements: Iterable[Statement]) -> Statement:
    return max(statements, key=lambda each: (len(each.variables), each.cost))


def loops_in(*nodes: Node) -> list[Loop]:
    return [node for node in walk(nodes) if isinstance(node, Loop)]


def rebuilt(nodes: Iterable[Node], change: Callable[[Statement], Statement]) -> list[Node]:
    """The same loops around other statements."""
    return [
        change(node)
        if isinstance(node, Statement)
        else replace(node, children=rebuilt(node.children, change))
        for node in nodes
    ]


def copied(nodes: Iterable[Node], points: Set) -> list[Node]:
    """The same loops around copies of the statements, which run only at these points."""
    return rebuilt(nodes, lambda statement: statement.restricted(points))


def moves(index: Index, variable: str) -> bool:
    if isinstance(index, Linear):
        return bool(index[variable])
    return variable in used_names(index.relation)


def accumulators(loop: Loop) -> list[Buffer]:
    """The scalars into which the iterations of a reducing loop all accumulate."""
    if loop.grid:
        return list(loop.grid.totals)
    writes = (access for statement in leaves(loop) for access in statement.writes)
    fixed = (a for a in writes if not any(moves(index, loop.variable) for index in a.indices))
    found = (access.buffer for access in fixed if access.buffer.reduction)
    return list(dict.fromkeys(found)) if loop.order is Order.REDUCING else []
