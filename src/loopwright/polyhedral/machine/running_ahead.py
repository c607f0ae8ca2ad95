"""Finds the work of a sequential loop that waits for no earlier iteration.

That can run ahead, a strip at a time, in vectors and on threads. Only what must stay in order is
left in the loop: the additions of a sum, say, or the updates of a histogram.
"""

from __future__ import annotations

from dataclasses import replace

from loopwright.polyhedral.machine.costs import saved_in_lanes
from loopwright.polyhedral.model.dependences import Clashes
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Access, Region, Statement
from loopwright.polyhedral.model.splitting import split_statement
from loopwright.polyhedral.model.tree import Loop, Node, Order, Tile, copied, leaves, loops_in, walk

#: The least work that is worth a loop of its own, beyond that of passing its results on.
_WORTH, _PASSING = 6, 3


def separate(
    region: Region, loop: Loop, outer: tuple[str, ...]
) -> tuple[list[Node], list[Node]] | None:
    """Copies of what can run ahead and of the rest, if the first is worth it."""
    if loop.is_short or any(isinstance(node, Tile) for node in walk([loop])):
        return None
    if any(inner.order is Order.PARALLEL for inner in loops_in(*loop.children)):
        return None
    children = copied(loop.children, region.sets.everything)
    clashes = Clashes(region, leaves(*children), loop.variable, outer)
    ahead: list[Node] = []
    rest: list[Node] = []
    waiting: list[Statement] = []
    for child in children:
        held = [a for s in leaves(child) for a in s.accesses if _is_held(clashes, s, a, waiting)]
        if not held:
            ahead.append(child)
            continue
        waiting += leaves(child)
        if isinstance(child, Statement) and child.cost > _WORTH:
            early, late = split_statement(region, child, held)
            ahead += [early] * bool(early.writes or early.must_run)
            rest.append(late)
        else:
            rest.append(child)
    passed = {a.buffer for s in leaves(*ahead) for a in s.writes if a.buffer.private}
    is_deep = any(not each.is_short for each in loops_in(*ahead))
    work = sum(map(saved_in_lanes, leaves(*ahead))) - _PASSING * len(passed)
    return (ahead, rest) if ahead and rest and (is_deep or work >= _WORTH) else None


def only_reads_ahead(region: Region, loop: Loop, outer: tuple[str, ...]) -> bool:
    """As in `a[i] = a[i + 1]`: lanes that all load before they store keep that order."""
    statement, *others = loop.children
    if others or loop.is_short or not isinstance(statement, Statement) or statement.loops:
        return False
    is_linear = all(access.linear is not None for access in statement.accesses)
    if not is_linear or [access.op for access in statement.writes] != [statement.body.last]:
        return False
    store = replace(statement, accesses=statement.writes)
    clashes = Clashes(region, [store], loop.variable, outer)
    return not any(clashes.follows_iteration(statement, access) for access in statement.accesses)


def _is_held(clashes: Clashes, statement: Statement, access: Access, rest: list[Statement]) -> bool:
    """A private array, unless it is just a few numbers, is too large to have for a whole strip."""
    is_private = access.buffer.private and not all(
        isinstance(i, Linear) and not i.terms for i in access.own_indices
    )
    return (
        is_private
        or clashes.follows_iteration(statement, access)
        or clashes.follows_statements(statement, access, rest)
    )
