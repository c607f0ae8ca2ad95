"""Permutable bands: the checked primitives that cut statements into tiles.

A *row* gives each instance a number. If no dependence makes it fall, the instances may run in the
order of that number, and so in tiles of it. Several such rows are a band.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from loopwright.analysis.statements.graph import Kind
from loopwright.polyhedral.model.dependences import Dependence, Dependences
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Buffer, Statement
from loopwright.polyhedral.model.sets import Set

Row = Mapping[Statement, Linear]


def never_falls(dependences: Dependences, found: Iterable[Dependence], row: Row) -> bool:
    """Dependences on statements that the row leaves out do not count."""
    covered = (each for each in found if each.source in row and each.target in row)
    return not any(dependences.falls(d, row[d.source], row[d.target]) for d in covered)


def in_tile(statement: Statement, variables: Sequence[str], points: Set) -> Statement:
    """A copy under more loops, whose `variables` number the tile that holds these points."""
    return replace(statement.restricted(points), variables=[*variables, *statement.variables])


def crossing(
    dependences: Dependences, found: Sequence[Dependence], band: Sequence[Row]
) -> set[Buffer]:
    """The private buffers that may pass a value from one tile to another."""
    return {
        each.buffer
        for each in found
        if each.buffer.private and each.kind is Kind.RAW
        if any(dependences.differs(each, row[each.source], row[each.target]) for row in band)
    }


def keep_in_tiles(
    dependences: Dependences, found: Sequence[Dependence], band: Sequence[Row], names: Iterable[str]
) -> None:
    """Note that the other private buffers need room for only one tile."""
    private = {each.buffer for each in found if each.buffer.private}
    for buffer in private - crossing(dependences, found, band):
        buffer.local_to = {*buffer.local_to, *names}
