"""Gives each iteration its own copy of a scratch array that is allocated above the loop."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from loopwright.polyhedral.model.dependences import Dependences
from loopwright.polyhedral.model.linear import Linear, later
from loopwright.polyhedral.model.region import Access, Buffer, Home, Region, Statement, Use
from loopwright.polyhedral.model.sets import renamed, without
from loopwright.polyhedral.scalars.watermarks import is_filled_from_the_front, watch


def privatise(region: Region, may_guess: bool) -> list[Buffer]:
    """Returns the arrays that now have an axis for each of some loops around all their uses.

    If it `may_guess`, checks at run time stand in for a proof that it cannot find.
    """
    scratch = [b for b in region.buffers if b.home is Home.SCRATCH and b.is_ours and not b.private]
    for buffer in scratch:
        uses = _uses_in_last_nest(region, buffer)
        scope = _loops_around(uses)
        while scope and not _is_filled_first(region, uses, scope):
            scope.pop()
        if scope:
            _make_private(region, buffer, scope)
    hopeful = {
        buffer: uses
        for buffer in scratch
        if may_guess and not buffer.private
        if is_filled_from_the_front(uses := _uses_in_last_nest(region, buffer))
    }
    scopes = {
        buffer: _scope_that_frees_a_loop(region, _loops_around(uses), hopeful)
        for buffer, uses in hopeful.items()
    }
    for buffer, scope in scopes.items():
        if scope:
            watch(region, hopeful[buffer], scope)
            _make_private(region, buffer, scope)
    return [buffer for buffer in scratch if buffer.private]


def _uses_in_last_nest(region: Region, buffer: Buffer) -> list[Use]:
    """The buffer's uses, but for the stores of earlier nests, which only initialise it."""
    uses = region.uses(buffer)
    last_nest = uses[-1][0].position[0]
    return [use for use in uses if use[0].position[0] == last_nest or not use[1].is_write]


def _loops_around(uses: list[Use]) -> list[str]:
    return [counter for counter in uses[0][0].origin if all(counter in s.origin for s, _ in uses)]


def _scope_that_frees_a_loop(
    region: Region, around: list[str], scratch: Collection[Buffer]
) -> list[str]:
    """The loops down to the innermost one that only these arrays keep from being parallel."""
    dependences = Dependences(region)
    for depth in range(len(around), 0, -1):
        carried = dependences.carried_by(region.statements, around[depth - 1])
        if all(each.buffer.reduction or each.buffer in scratch for each in carried):
            return around[:depth]
    return []


def _make_private(region: Region, buffer: Buffer, scope: list[str]) -> None:
    inside = dict(_uses_in_last_nest(region, buffer))
    for statement in dict(region.uses(buffer)):
        if statement in inside:
            _extend(statement, buffer, tuple(statement.origin[counter] for counter in scope))
        else:
            _divert(statement, buffer)
    buffer.private = True


def _divert(statement: Statement, buffer: Buffer) -> None:
    """Send the stores of `np.zeros` and the like to an array that nothing reads."""
    unread = replace(buffer)
    statement.redirect(lambda a: replace(a, buffer=unread) if a.buffer is buffer else a)


def _extend(statement: Statement, buffer: Buffer, axes: tuple[Linear, ...]) -> None:
    statement.redirect(lambda a: replace(a, indices=axes + a.indices) if a.buffer is buffer else a)


def _is_filled_first(region: Region, uses: list[Use], scope: list[str]) -> bool:
    """Whether each iteration of the loops over `scope` reads only what it has written itself."""
    sets, order = region.sets, Dependences(region).in_order
    same = sets.same_iteration(scope)
    writes = [(s, a) for s, a in uses if a.is_write and a.is_exact and a.linear is not None]
    for reader, read in (use for use in uses if not use[1].is_write):
        if not writes:
            return False
        names = {name: later(name) for name in (*reader.variables, *reader.inner)}
        needed = renamed(read.touches(sets), names).intersect(region.context)
        needed = needed.subtract(sets.any_of(region.forbidden))
        for writer, write in writes:
            earlier = order(writer, reader)
            if writer is reader and not writer.inner and _precedes(writer, write, read):
                earlier = earlier.union(sets.same_iteration(writer.variables))
            given = write.touches(sets).intersect(earlier).intersect(same)
            needed = needed.subtract(without(given, [*writer.variables, *writer.inner]))
        if not needed.is_empty():
            return False
    return True


def _precedes(statement: Statement, first: Access, second: Access) -> bool:
    ops = list(statement.body.walk())
    return ops.index(first.op) < ops.index(second.op)
