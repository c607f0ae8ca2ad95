"""Blocks factorisations, triangular solves and recurrences over all that came before.

One loop of each statement is cut into strips. Each other loop whose range begins or ends at that
counter is split at the strip's edge, into a small triangle and a rectangle:

    for i in range(n):                  for each strip of i:
        for j in range(i):                  for i in strip, in parallel:
            x[i] -= L[i, j] * x[j]              for j before strip: x[i] -= L[i, j] * x[j]
        x[i] /= L[i, i]                     the rest, as written

The rectangles hold nearly all the work, and are products of matrices or vectors.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from loopwright.analysis.statements.graph import components
from loopwright.polyhedral.model.dependences import Dependence, Dependences, statement_graph
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Region, Statement
from loopwright.polyhedral.model.sets import inequalities, only
from loopwright.polyhedral.model.tree import Grid, hottest, moves
from loopwright.polyhedral.schedule.bands import in_tile, keep_in_tiles, never_falls

#: The width of a strip that goes into lanes, of one that is summed over, and under stress.
_WIDE, _DEEP, _STRESSED = 64, 32, 4
_MOST_STATEMENTS = 6
#: What a loop's own variable and the strip's are called in the bounds that statements share.
_OWN, _LEAD = "own", "lead"


@dataclass(frozen=True)
class Blocks:
    """The `parts` of some statements in the strip that begins at `start`, and what orders them."""

    start: str
    grid: Grid
    parts: list[Statement]
    found: list[Dependence]


class Triangles:
    """Blocks one strongly connected `group`, in one iteration of the loops over `fixed`."""

    def __init__(
        self,
        region: Region,
        dependences: Dependences,
        group: list[Statement],
        fixed: tuple[str, ...],
    ) -> None:
        self._region, self._sets, self._dependences = region, region.sets, dependences
        self._group, self._fixed, self._hot = group, fixed, hottest(group)

    def blocks(self, found: list[Dependence], stress: bool) -> Blocks | None:
        hot, own = self._hot, self._own(self._hot)
        if len(self._group) > _MOST_STATEMENTS or hot.loops or len(own) not in (2, 3):
            return None
        indices = [index for access in hot.writes for index in access.indices]
        summed = [v for v in own if not any(moves(index, v) for index in indices)]
        lead, width = (own[0], _WIDE) if len(own) == 2 else (next(iter(summed), ""), _DEEP)
        if not lead or len(self._edges(hot, lead)) < len(own) - 1:
            return None
        if not self._dependences.carried(found, own[0]):
            return None
        leads = next(self._leads({hot: lead}, found), None)
        return self._cut(leads, found, _STRESSED if stress else width) if leads else None

    def _own(self, statement: Statement) -> list[str]:
        return [variable for variable in statement.variables if variable not in self._fixed]

    def _leads(
        self, chosen: dict[Statement, str], found: list[Dependence]
    ) -> Iterator[dict[Statement, str]]:
        """The ways to choose a loop of each other statement, so that no dependence leads back."""
        if not never_falls(self._dependences, found, _as_row(chosen)):
            return
        open_ = [each for each in found if each.source not in chosen or each.target not in chosen]
        statement = next((each for each in self._group if each not in chosen), None)
        if statement is None:
            yield chosen
        for variable in self._own(statement) if statement else ():
            assert statement is not None
            yield from self._leads(chosen | {statement: variable}, open_)

    def _edges(self, statement: Statement, lead: str) -> dict[str, Linear]:
        """For each loop that has one, its only bound on `lead`, which is non-negative."""
        edges = {}
        for variable in (each for each in self._own(statement) if each != lead):
            kept = {variable, lead, *self._fixed, *self._region.symbols}
            hull = only(statement.domain, kept).simple_hull()
            bounds = [each for each in inequalities(hull) if each[variable] and each[lead]]
            if len(bounds) == 1 and abs(bounds[0][variable] * bounds[0][lead]) == 1:
                names = {variable: Linear.of(_OWN), lead: Linear.of(_LEAD)}
                edges[variable] = bounds[0].substitute(names)
        return edges

    def _cut(
        self, leads: dict[Statement, str], found: list[Dependence], width: int
    ) -> Blocks | None:
        sets, start = self._sets, self._region.fresh("v")
        edges = {statement: self._edges(statement, leads[statement]) for statement in self._group}
        alike = [edge for own in edges.values() for edge in own.values()]
        parts: dict[Statement, list[Statement]] = {}
        for statement in self._group:
            strip = sets.within(leads[statement], start, Linear.of(start) + width)
            pieces = [strip]
            for variable, edge in edges[statement].items():
                worst = Linear.of(start) + (0 if edge[_LEAD] > 0 else width - 1)
                places = {_OWN: Linear.of(variable), _LEAD: worst}
                outside = sets.at_most(0, _strictest(edge, alike).substitute(places))
                pieces = [
                    side
                    for piece in pieces
                    for side in (piece.subtract(outside), piece.intersect(outside))
                ]
            copies = (in_tile(statement, [start], piece) for piece in pieces)
            parts[statement] = [each for each in copies if not each.domain.is_empty()]
        statements = [part for own in parts.values() for part in own]
        within = self._dependences.among(statements, (*self._fixed, start))
        if not self._is_product(parts[self._hot][-1], statements, within):
            return None
        keep_in_tiles(self._dependences, found, [_as_row(leads)], [start])
        counters = (c for s, v in leads.items() for c, value in s.origin.items() if value[v])
        return Blocks(
            start, Grid(Linear.of(width), (*dict.fromkeys(counters),)), statements, within
        )

    def _is_product(
        self, rectangle: Statement, statements: list[Statement], found: list[Dependence]
    ) -> bool:
        """Whether it is on no cycle with other parts, and all its loops but one are parallel."""
        own = self._dependences.among([rectangle], rectangle.variables[:1] + list(self._fixed))
        held = [v for v in self._own(rectangle)[1:] if self._dependences.carried(own, v)]
        is_alone = [statements.index(rectangle)] in components(statement_graph(statements, found))
        is_new = len(self._own(self._hot)) > 2 or self._own(self._hot)[0] not in held
        return is_alone and is_new and len(held) <= 1


def _as_row(leads: dict[Statement, str]) -> dict[Statement, Linear]:
    return {statement: Linear.of(variable) for statement, variable in leads.items()}


def _strictest(edge: Linear, edges: Sequence[Linear]) -> Linear:
    """All statements are split at one place, also those whose loop takes in the diagonal."""
    return min((e for e in edges if e.terms == edge.terms), key=lambda each: each.constant)
