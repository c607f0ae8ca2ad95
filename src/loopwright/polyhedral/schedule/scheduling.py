"""Chooses the order of loops: as many loops as the dependences allow, the parallel ones outermost.

Statements are separated into the strongly connected components of their graph, except that those
which share a private buffer stay in the same loops, where it takes no room. `fusing` joins them
again where that pays.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from loopwright.analysis.statements.graph import add_edge, components
from loopwright.analysis.statements.groups import schedule_groups
from loopwright.polyhedral.machine.costs import outwardness
from loopwright.polyhedral.model.dependences import Dependence, Dependences, statement_graph
from loopwright.polyhedral.model.linear import Linear, later
from loopwright.polyhedral.model.region import Buffer, Home, Region, Statement
from loopwright.polyhedral.model.sets import meets, renamed, without
from loopwright.polyhedral.model.tree import Loop, Node, Order, Tile
from loopwright.polyhedral.schedule.speculation import phases
from loopwright.polyhedral.schedule.wavefronts import Skewer

#: A loop that never has more iterations than this is left for LLVM to unroll.
_SHORT = 9
#: How many iterations of a sequential loop run ahead in parallel: with inner loops, and without.
_STRIPS = 256, 8192
#: A statement without loops is worth running ahead if it costs this much.
_COSTLY = 24


@dataclass(frozen=True)
class _Level:
    """`fixed` are the loops around. `freed` ones have a tile instead, and tie nothing."""

    fixed: tuple[str, ...] = ()
    freed: tuple[str, ...] = ()
    in_parallel: bool = False


class Scheduler:
    def __init__(self, region: Region, dependences: Dependences, stress: bool) -> None:
        self._region, self._sets, self._dependences = region, region.sets, dependences
        self._stress = stress

    def run(self) -> list[Node]:
        return [
            node
            for statements in phases(self._region, list(self._region.statements))
            for node in self._sequence(statements, self._dependences.among(statements), _Level())
        ]

    def _sequence(
        self, statements: list[Statement], found: list[Dependence], level: _Level
    ) -> list[Node]:
        nodes = []
        for group in self._groups(statements, found, level):
            own = [each for each in found if each.source in group and each.target in group]
            nodes.append(self._nest(group, own, level))
        return nodes

    def _groups(
        self, statements: list[Statement], found: list[Dependence], level: _Level
    ) -> list[list[Statement]]:
        graph = statement_graph(statements, found)
        for users, _ in self._ties(statements, level):
            for first, second in itertools.pairwise([*users, users[0]]):
                add_edge(graph, statements.index(first), statements.index(second))
        parts = components(graph)
        part_of = {node: at for at, part in enumerate(parts) for node in part}
        order = schedule_groups(
            range(len(parts)), ((part_of[s], part_of[t]) for s, t in graph.edges()), {}
        )
        return [[statements[node] for node in parts[at]] for at in order]

    def _ties(
        self, statements: list[Statement], level: _Level
    ) -> list[tuple[list[Statement], set[str]]]:
        """For each private buffer, its users and the loops that they must still share."""
        ties = []
        for buffer in dict.fromkeys(b for s in statements for b in s.buffers if b.private):
            users = [statement for statement in statements if buffer in statement.buffers]
            shared = {v for v in self._private_in(buffer) if all(v in s.variables for s in users)}
            shared -= set(level.fixed)
            if buffer.home is Home.SCALAR and shared <= set(level.freed):
                continue
            if shared and len(users) > 1:
                ties.append((users, shared))
        return ties

    def _private_in(self, buffer: Buffer) -> set[str]:
        axes = zip(*(access.indices for _, access in self._region.uses(buffer)), strict=True)
        same = (axis[0] for axis in axes if all(index == axis[0] for index in axis))
        return {name for index in same if isinstance(index, Linear) for name in index.names}

    def _nest(self, group: list[Statement], found: list[Dependence], level: _Level) -> Node:
        shared = [
            v
            for v in group[0].variables
            if v not in level.fixed and all(v in s.variables for s in group)
        ]
        if not shared:
            (statement,) = group
            return statement
        ties = self._ties(group, level)
        allowed = [v for v in shared if all(v in loops for _, loops in ties)] or shared[:1]
        long = [v for v in allowed if not self.is_short(group, v, level.fixed)]
        if parallel := [v for v in long if not self._dependences.carried(found, v)]:
            best = max(parallel, key=lambda v: outwardness(group, v))
            return self._loop(group, found, level, best, Order.PARALLEL)
        first = shared[0]
        carried = self._dependences.carried(found, first)
        if first in long and all(each.buffer.reduction for each in carried):
            return self._loop(group, found, level, first, Order.REDUCING)
        if first in long and not level.in_parallel:
            node = (
                self._strips(group, found, level, first)
                if ties
                else self._by_pivots(group, found, level)
            )
            if node := node or self._wavefront(group, found, level, long):
                return node
        loop = self._loop(group, found, level, first, Order.SEQUENTIAL)
        loop.is_short = first not in long
        return loop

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

    def is_short(self, group: Sequence[Statement], variable: str, fixed: Collection[str]) -> bool:
        statement = max(group, key=lambda each: len(each.variables))
        inner = [v for v in statement.variables if v not in fixed and v != variable]
        values = without(statement.domain, inner).intersect(self._region.context)
        both = values.intersect(renamed(values, {variable: later(variable)}))
        return not meets(
            both,
            self._sets.at_most(
                Linear.of(variable) + (1 if self._stress else _SHORT), later(variable)
            ),
        )

    def _strips(
        self, group: list[Statement], found: list[Dependence], level: _Level, variable: str
    ) -> Node | None:
        """Let the costly parallel part of a sequential loop run ahead, a strip at a time."""
        inner = replace(level, freed=(*level.freed, variable))
        parts = self._groups(group, found, inner) if variable not in level.freed else []
        for part in parts if len(parts) > 1 else ():
            own = [each for each in found if each.source in part and each.target in part]
            is_deep = any(s.loops or len(s.variables) > len(level.fixed) + 1 for s in part)
            is_costly = is_deep or sum(statement.cost for statement in part) >= _COSTLY
            if is_costly and not self._dependences.carried(own, variable):
                size = 9 if self._stress else _STRIPS[not is_deep]
                return Tile(
                    variable, self._region.fresh("v"), size, self._sequence(group, found, inner)
                )
        return None

    def _by_pivots(
        self, group: list[Statement], found: list[Dependence], level: _Level
    ) -> Node | None:
        """In a factorisation, another loop of each statement can lead, and free the rest."""
        choices = [[v for v in statement.variables if v not in level.fixed] for statement in group]
        if not 1 < len(group) <= 4 or max(map(len, choices)) != 3 or level.freed:
            return None
        sets, goes = self._sets, {}
        for names in itertools.product(*choices):
            rows = dict(zip(group, names, strict=True))
            level_with = []
            for each in found:
                key = each, rows[each.source], rows[each.target]
                if key not in goes:
                    backward = meets(each.points, sets.below(later(key[2]), key[1]))
                    goes[key] = (
                        backward,
                        not backward and meets(each.points, sets.equal(later(key[2]), key[1])),
                    )
                if goes[key][0] or (goes[key][1] and each.source is each.target):
                    break
                level_with += [each] * goes[key][1]
            else:
                if len(components(statement_graph(group, level_with))) == len(group):
                    return (
                        None
                        if len(set(names)) == 1 and names[0] == choices[0][0]
                        else self._led_by(rows, level)
                    )
        return None

    def _led_by(self, rows: dict[Statement, str], level: _Level) -> Node:
        name, group = self._region.fresh("v"), list(rows)
        for statement, variable in rows.items():
            statement.substitute(self._sets, {variable: Linear.of(name)}, {variable: name})
        return self._loop(
            group, self._dependences.among(group, level.fixed), level, name, Order.SEQUENTIAL
        )

    def _wavefront(
        self, group: list[Statement], found: list[Dependence], level: _Level, long: list[str]
    ) -> Node | None:
        if any([v for v in s.variables if v not in level.fixed] != long or s.loops for s in group):
            return None
        if len(long) != 2 or long[0] in level.freed:
            return None
        skewer = Skewer(self._region, self._dependences, long)
        return skewer.run(group, found, self._stress)
