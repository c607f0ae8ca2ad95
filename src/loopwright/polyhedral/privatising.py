"""Gives each iteration its own copy of a scratch array that is allocated above the loop."""

from __future__ import annotations

from dataclasses import replace

from loopwright.polyhedral.dependences import Dependences
from loopwright.polyhedral.linear import Linear, later
from loopwright.polyhedral.model import Access, Buffer, Home, Region, Statement
from loopwright.polyhedral.sets import renamed, without


def privatise(region: Region) -> list[Buffer]:
    """Returns the arrays that now have an axis for each of some loops around all their uses."""
    changed = []
    for buffer in region.buffers:
        if buffer.home is not Home.SCRATCH or buffer.private or buffer.escapes:
            continue
        uses = region.uses(buffer)
        last_nest = uses[-1][0].position[0]
        fills = [use for use in uses if use[0].position[0] < last_nest and use[1].is_write]
        uses = [use for use in uses if use not in fills]
        scope = [
            c for c in uses[0][0].origin if all(c in statement.origin for statement, _ in uses)
        ]
        while scope and not _is_filled_first(region, uses, scope):
            scope.pop()
        if scope:
            for statement, _ in fills:
                _divert(statement, buffer)
            buffer.private = True
            changed.append(buffer)
            for statement in dict(uses):
                _extend(statement, buffer, tuple(statement.origin[counter] for counter in scope))
    return changed


def _divert(statement: Statement, buffer: Buffer) -> None:
    """Send the stores of `np.zeros` and the like to an array that nothing reads."""
    unread = replace(buffer)
    statement.redirect(lambda a: replace(a, buffer=unread) if a.buffer is buffer else a)


def _extend(statement: Statement, buffer: Buffer, axes: tuple[Linear, ...]) -> None:
    statement.redirect(lambda a: replace(a, indices=axes + a.indices) if a.buffer is buffer else a)


def _is_filled_first(
    region: Region, uses: list[tuple[Statement, Access]], scope: list[str]
) -> bool:
    """Whether each iteration of the loops over `scope` reads only what it has written itself."""
    sets, order = region.sets, Dependences(region).in_order
    same = sets.all_of(sets.equal(counter, later(counter)) for counter in scope)
    writes = [(s, a) for s, a in uses if a.is_write and a.is_exact and a.linear is not None]
    for reader, read in (use for use in uses if not use[1].is_write):
        names = {name: later(name) for name in (*reader.variables, *reader.inner)}
        needed = renamed(read.touches(sets), names).intersect(region.context)
        for writer, write in writes:
            earlier = order(writer, reader)
            if writer is reader and not writer.inner and _precedes(writer, write, read):
                same_instance = sets.all_of(
                    sets.equal(name, later(name)) for name in writer.variables
                )
                earlier = earlier.union(same_instance)
            given = write.touches(sets).intersect(earlier).intersect(same)
            needed = needed.subtract(without(given, [*writer.variables, *writer.inner]))
        if not needed.is_empty():
            return False
    return True


def _precedes(statement: Statement, first: Access, second: Access) -> bool:
    ops = list(statement.body.walk())
    return ops.index(first.op) < ops.index(second.op)
