"""Finds the work of a sequential loop that waits for no earlier iteration.

That can run ahead, a strip at a time, in vectors and on threads. Only what must stay in order is
left in the loop: the additions of a sum, say, or the updates of a histogram. Where a cheap
recurrence feeds a costly function, that recurrence runs ahead first.
"""

from __future__ import annotations

from dataclasses import replace

from loopwright.ir.core import Operation
from loopwright.ir.patterns import mnemonic
from loopwright.polyhedral.machine.costs import LIGHT, is_costly_formula, saved_in_lanes
from loopwright.polyhedral.model.dependences import Clashes
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.recurrences import Recurrence
from loopwright.polyhedral.model.region import Access, Home, Region, Statement
from loopwright.polyhedral.model.splitting import split_statement
from loopwright.polyhedral.model.tree import Loop, Node, Order, Tile, copied, leaves, loops_in, walk

#: The least work that is worth a loop of its own, beyond that of passing its results on.
_WORTH, _PASSING = 6, 3
_MOST_CALLS = 12
_CHOOSING = ("load", "store", "cmpi", "cmpf", "select", "maxsi", "minsi", "maxui", "minui")


def split_off_parallel_work(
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
            early, late = split_statement(region, child, [each.op for each in held])
            ahead += [early] * bool(early.writes or early.must_run)
            rest.append(late)
        else:
            rest.append(child)
    passed = {a.buffer for s in leaves(*ahead) for a in s.writes if a.buffer.private}
    is_deep = any(not each.is_short for each in loops_in(*ahead))
    work = sum(map(saved_in_lanes, leaves(*ahead))) - _PASSING * len(passed)
    least = LIGHT if _only_chooses(leaves(*rest)) else _WORTH
    return (ahead, rest) if ahead and (is_deep or work >= least) else None


def _only_chooses(statements: list[Statement]) -> bool:
    """Whether they only select among scalars, as a running extreme does: `skim` is quicker."""
    ops = (op for statement in statements for op in statement.body.walk())
    is_scalar = all(not access.buffer.rank for each in statements for access in each.writes)
    return is_scalar and all(mnemonic(op) in _CHOOSING for op in ops)


def split_off_recurrences(region: Region, loop: Loop) -> tuple[list[Node], list[Node]] | None:
    """Copies of the recurrences that feed costly functions but need none of them, and the rest."""
    children = copied(loop.children, region.sets.everything)
    statements = [each for each in children if isinstance(each, Statement) and not each.loops]
    if loop.is_short or len(statements) < len(children):
        return None
    calls = [op for s in statements for op in s.body.walk() if is_costly_formula(op)]
    free = {op for op in calls[:_MOST_CALLS] if _is_on_no_cycle(op, statements, loop.variable)}
    if not free:
        return None
    late = _waiting_for(free, statements, loop.variable)
    overtaking = [access for each in statements for access in each.writes if access.op not in late]
    first: list[Node] = []
    rest: list[Node] = []
    for statement in statements:
        if held := [op for op in statement.body.walk() if op in late]:
            early, remainder = split_statement(region, statement, held, overtaking)
            first += [early] * bool(early.writes or early.must_run)
            rest.append(remainder)
        else:
            first.append(statement)
    return (first, rest) if first else None


def _is_on_no_cycle(call: Operation, statements: list[Statement], variable: str) -> bool:
    late = _waiting_for({call}, statements, variable)
    return not any(value.op in late for value in call.operands)


def _waiting_for(
    calls: set[Operation], statements: list[Statement], variable: str
) -> set[Operation]:
    """The calls, and all that must wait for them, in this iteration or in a later one."""
    accesses = [access for statement in statements for access in statement.accesses]
    late, count = set(calls), 0
    while len(late) > count:
        count = len(late)
        own = [access for access in accesses if access.op in late]
        stored = {access.buffer for access in own if access.is_write}
        reused = {access.buffer for access in own if not _is_private_scalar(access, variable)}
        late.update(
            a.op for a in accesses if a.buffer in (reused | stored if a.is_write else stored)
        )
        for statement in statements:
            late |= Recurrence(statement, late).ops
    return late


def _is_private_scalar(access: Access, variable: str) -> bool:
    """Whether it is to a number that each iteration has for itself."""
    return access.buffer.home is Home.SCALAR and Linear.of(variable) in access.indices


def only_reads_ahead(region: Region, loop: Loop, outer: tuple[str, ...]) -> bool:
    """Whether the loop carries only anti-dependences.

    As in `a[i] = a[i + 1]`: lanes that all load before they store keep that order.
    """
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
    """Whether the access must stay in the sequential loop.

    A private array, unless it is just a few numbers, is too large to have for a whole strip.
    """
    is_private = access.buffer.private and not all(
        isinstance(i, Linear) and not i.terms for i in access.own_indices
    )
    return (
        is_private
        or clashes.follows_iteration(statement, access)
        or clashes.follows_statements(statement, access, rest)
    )
