"""Chooses the order of loops: as many loops as the dependences allow, the parallel ones outermost.

Statements are separated into the strongly connected components of their graph, except that those
which share a private buffer stay in the same loops, where it takes no room. `fusing` joins them
again where that pays.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from loopwright.analysis.statements.graph import add_edge, components, lifted
from loopwright.analysis.statements.groups import schedule_groups
from loopwright.polyhedral.machine.costs import outwardness
from loopwright.polyhedral.model.dependences import Dependence, Dependences, statement_graph
from loopwright.polyhedral.model.linear import Linear, later
from loopwright.polyhedral.model.region import Buffer, Home, Region, Statement
from loopwright.polyhedral.model.sets import meets, renamed, without
from loopwright.polyhedral.model.tree import Loop, Node, Order, Tile, hottest
from loopwright.polyhedral.schedule.skewing import Skewer
from loopwright.polyhedral.schedule.speculation import phases
from loopwright.polyhedral.schedule.triangles import Triangles

#: A loop that never has more iterations than this is left for LLVM to unroll.
_SHORT = 9
#: How many iterations of a sequential loop run ahead in parallel: with inner loops, and without.
_STRIPS = 256, 8192
#: A statement without loops is worth running ahead if it costs this much.
_COSTLY = 24


@dataclass(frozen=True)
class _Level:
    """What is around the statements that are being scheduled.

    `fixed` are the loops around. `freed` ones have a tile instead, and tie nothing.
    """

    fixed: tuple[str, ...] = ()
    freed: tuple[str, ...] = ()
    in_parallel: bool = False
    #: The scalars that tie nothing, and the width of the strip around, in a blocked triangle.
    expanded: frozenset[Buffer] = frozenset()
    strip: int = 0


class Scheduler:
    """Builds the tree of loops from the outside in, distributing and interchanging them."""

    def __init__(self, region: Region, dependences: Dependences, stress: bool) -> None:
        self._region, self._sets, self._dependences = region, region.sets, dependences
        self._stress = stress

    def run(self) -> list[Node]:
        return [
            node
            for statements in phases(self._region, list(self._region.statements))
            for node in self._sequence(statements, self._dependences.among(statements), _Level())
        ]

    def inspectors(self) -> list[Node]:
        """A nest for each in turn, since its loads may rely on the checks of those before it."""
        return [
            node for each in self._region.inspectors for node in self._nest([each], [], _Level())
        ]

    def _sequence(
        self, statements: list[Statement], found: list[Dependence], level: _Level
    ) -> list[Node]:
        groups = self._groups(statements, found, level)
        return [node for group in groups for node in self._nest(group, _among(group, found), level)]

    def _groups(
        self, statements: list[Statement], found: list[Dependence], level: _Level
    ) -> list[list[Statement]]:
        graph = statement_graph(statements, found)
        for users, _ in self._ties(statements, level):
            for first, second in itertools.pairwise([*users, users[0]]):
                add_edge(graph, statements.index(first), statements.index(second))
        parts = components(graph)
        order = schedule_groups(range(len(parts)), lifted(graph, parts), {})
        return [[statements[node] for node in parts[at]] for at in order]

    def _ties(
        self, statements: list[Statement], level: _Level
    ) -> list[tuple[list[Statement], set[str]]]:
        """For each private buffer, its users and the loops that they must still share."""
        ties = []
        for buffer in dict.fromkeys(b for s in statements for b in s.buffers if b.private):
            users = [statement for statement in statements if buffer in statement.buffers]
            shared = (self._private_in(buffer) & _outer_loops(users)) - {*level.fixed}
            if buffer in level.expanded or (
                buffer.home is Home.SCALAR and shared <= {*level.freed}
            ):
                continue
            if shared and len(users) > 1:
                ties.append((users, shared))
        return ties

    def _private_in(self, buffer: Buffer) -> set[str]:
        axes = zip(*(access.indices for _, access in self._region.uses(buffer)), strict=True)
        same = (axis[0] for axis in axes if all(index == axis[0] for index in axis))
        return {name for index in same if isinstance(index, Linear) for name in index.names}

    def _nest(self, group: list[Statement], found: list[Dependence], level: _Level) -> list[Node]:
        shared = [
            v
            for v in group[0].variables
            if v not in level.fixed and all(v in s.variables for s in group)
        ]
        if not shared:
            (statement,) = group
            return [statement]
        ties = self._ties(group, level)
        allowed = [v for v in shared if all(v in loops for _, loops in ties)] or shared[:1]
        long = [v for v in allowed if not self._is_short(group, v, level)]
        if parallel := [v for v in long if not self._dependences.carried(found, v)]:
            best = max(parallel, key=lambda v: outwardness(group, v))
            return [self._loop(group, found, level, best, Order.PARALLEL)]
        first = shared[0]
        carried = self._dependences.carried(found, first)
        if first in long and all(each.buffer.reduction for each in carried):
            return [self._loop(group, found, level, first, Order.REDUCING)]
        if len(long) == 2 and long == shared and not level.freed:
            first = self._leading(group, found, long)
        if first == shared[0] and first in long and not (level.in_parallel or level.strip):
            if not level.freed and (nodes := self._blocked(group, found, level)):
                return nodes
            node = self._strips(group, found, level, first) if ties else None
            if node := node or self._skewed(group, found, level, long):
                return [node]
        loop = self._loop(group, found, level, first, Order.SEQUENTIAL)
        loop.is_short = first not in long
        return [loop]

    def _loop(
        self,
        group: list[Statement],
        found: list[Dependence],
        level: _Level,
        variable: str,
        order: Order,
    ) -> Loop:
        in_parallel = level.in_parallel or order is not Order.SEQUENTIAL
        inner = replace(level, fixed=(*level.fixed, variable), in_parallel=in_parallel)
        return Loop(
            variable,
            self._sequence(group, self._dependences.within(found, [variable]), inner),
            order,
        )

    def _is_short(self, group: Sequence[Statement], variable: str, level: _Level) -> bool:
        """Whether the loop has few iterations, as have all those of a triangle on the diagonal."""
        statement = max(group, key=lambda each: len(each.variables))
        own = [v for v in statement.variables if v not in level.fixed]
        may_be_triangle = level.strip and not level.in_parallel
        if may_be_triangle and all(self._is_within(statement, v, level, level.strip) for v in own):
            return True
        return self._is_within(statement, variable, level, 1 if self._stress else _SHORT)

    def _is_within(self, statement: Statement, variable: str, level: _Level, trips: int) -> bool:
        inner = [v for v in statement.variables if v not in level.fixed and v != variable]
        values = without(statement.domain, inner).intersect(self._region.context)
        both = values.intersect(renamed(values, {variable: later(variable)}))
        return not meets(both, self._sets.at_most(Linear.of(variable) + trips, later(variable)))

    def _strips(
        self, group: list[Statement], found: list[Dependence], level: _Level, variable: str
    ) -> Node | None:
        """Let the costly parallel part of a sequential loop run ahead, a strip at a time."""
        inner = replace(level, freed=(*level.freed, variable))
        parts = self._groups(group, found, inner) if variable not in level.freed else []
        for part in parts if len(parts) > 1 else ():
            own = _among(part, found)
            is_deep = any(s.loops or len(s.variables) > len(level.fixed) + 1 for s in part)
            is_costly = is_deep or sum(statement.cost for statement in part) >= _COSTLY
            if is_costly and not self._dependences.carried(own, variable):
                size = 9 if self._stress else _STRIPS[not is_deep]
                return Tile(
                    variable, self._region.fresh("v"), size, self._sequence(group, found, inner)
                )
        return None

    def _leading(self, group: list[Statement], found: list[Dependence], long: list[str]) -> str:
        """The outer of two loops, unless only the other leaves a parallel one along the rows."""
        dependences = self._dependences
        for outer, inner in (long, long[::-1]):
            if any(dependences.goes(each, outer, forward=False) for each in found):
                break
            is_along = outwardness(group, inner) < 0
            if is_along and not dependences.carried(dependences.within(found, [outer]), inner):
                return outer
        return long[0]

    def _blocked(
        self, group: list[Statement], found: list[Dependence], level: _Level
    ) -> list[Node] | None:
        """The nodes for a triangular nest in strips; `None` if the group has none.

        Scalars may get an element for each iteration, if that is no more than an array has.
        """
        rank = max(buffer.rank for statement in group for buffer in statement.buffers)
        accesses = (a for s in group for a in s.accesses if a.buffer.home is Home.SCALAR)
        small = {a.buffer for a in accesses if len(a.indices) <= len(level.fixed) + rank}
        level = replace(level, expanded=level.expanded | small)
        parts, hot = self._groups(group, found, level), hottest(group)
        core = next(part for part in parts if hot in part)
        if self._ties(core, level):
            return None
        triangles = Triangles(self._region, self._dependences, core, level.fixed)
        if (blocks := triangles.blocks(_among(core, found), self._stress)) is None:
            return None
        inner = replace(level, fixed=(*level.fixed, blocks.start), strip=blocks.grid.step.constant)
        strips = Loop(
            blocks.start, self._sequence(blocks.parts, blocks.found, inner), grid=blocks.grid
        )
        return [
            node
            for part in parts
            for node in ([strips] if part is core else self._nest(part, _among(part, found), level))
        ]

    def _skewed(
        self, group: list[Statement], found: list[Dependence], level: _Level, long: list[str]
    ) -> Node | None:
        if any([v for v in s.variables if v not in level.fixed] != long or s.loops for s in group):
            return None
        if len(long) != 2 or long[0] in level.freed:
            return None
        skewer = Skewer(self._region, self._dependences, long)
        return skewer.run(group, found, self._stress)


def _outer_loops(statements: list[Statement]) -> set[str]:
    """The loops that they share down to the first that differs.

    The parts of a split statement share inner ones too, which may not move outside the split one.
    """
    levels = map(set, zip(*(statement.variables for statement in statements), strict=False))
    return {name for names in itertools.takewhile(lambda x: len(x) == 1, levels) for name in names}


def _among(group: list[Statement], found: list[Dependence]) -> list[Dependence]:
    return [each for each in found if each.source in group and each.target in group]
