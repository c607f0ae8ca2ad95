"""Deletes stores that nothing reads, that are overwritten, or that store what is there already."""

from __future__ import annotations

from loopwright.analysis.statements.dependence import Occurrence, Scope, live
from loopwright.ir.core import PURE, Operation
from loopwright.ir.dialects import memref
from loopwright.polyhedral.model.region import Access, Irregular, Region, Statement
from loopwright.polyhedral.model.sets import Set, without


def simplify(region: Region) -> None:
    for statement in region.statements:
        idle = [a for a in statement.writes if _changes_nothing(statement, a)]
        region.restored += [access.buffer for access in idle]
        drop(statement, [access.op for access in idle])
    for statement in region.statements:
        drop(statement, [a.op for a in statement.writes if _is_overwritten(region, statement, a)])
    read = {a.buffer for s in region.statements for a in s.accesses if not a.is_write}
    for statement in region.statements:
        unread = [a.op for a in statement.writes if a.buffer.is_ours and a.buffer not in read]
        drop(statement, unread)
    occurrences = [_occurrence(statement) for statement in region.statements]
    region.statements = [region.statements[at] for at in sorted(live(occurrences))]


def _occurrence(statement: Statement) -> Occurrence:
    return Occurrence(
        statement.body,
        reads=tuple(access.buffer for access in statement.accesses if not access.is_write),
        writes=tuple(access.buffer for access in statement.writes),
        scopes=tuple(map(Scope, statement.origin)),
        is_output=statement.must_run or not all(a.buffer.is_ours for a in statement.writes),
    )


def drop(statement: Statement, ops: list[Operation]) -> None:
    """Erase these stores or checks, and the operations that only they needed."""
    if not ops:
        return
    for op in ops:
        op.erase()
    kept = [access for access in statement.accesses if access.op not in ops]
    indices = {i.value for a in kept for i in a.indices if isinstance(i, Irregular)}
    tokens = {access.op for access in kept if access.buffer.is_token}
    for op in reversed(list(statement.body.walk())):
        is_idle = op.results and (op.effects() is PURE or isinstance(op, memref.LoadOp))
        is_used = op in tokens or any(v.users or v in indices for v in op.results)
        if is_idle and not op.regions and not is_used:
            op.erase()
    statement.accesses = [access for access in kept if access.op.parent is not None]


def _changes_nothing(statement: Statement, store: Access) -> bool:
    others = [a for a in statement.accesses if a.buffer is store.buffer and a is not store]
    load = others[0] if len(others) == 1 else None
    same = load is not None and store.linear is not None and load.linear == store.linear
    return load is not None and same and load.op is store.op.operands[0].op and not statement.inner


def _is_overwritten(region: Region, statement: Statement, store: Access) -> bool:
    """Whether the next nest to touch the array covers this store before it reads anything."""
    after = [
        use for use in region.uses(store.buffer) if use[0].position[0] >= statement.position[0]
    ]
    others = [use for use in after if use[1] is not store]
    if not others or store.buffer.private or not store.indices:
        return False
    nest = others[0][0].position[0]
    following = [use for use in others if use[0].position[0] == nest]
    if nest == statement.position[0] or not all(access.is_write for _, access in following):
        return False
    if _may_be_replayed(region, statement, store, nest):
        return False

    def elements(owner: Statement, access: Access) -> Set:
        return without(access.touches(region.sets), [*owner.variables, *owner.inner])

    covered = (elements(*use) for use in following if use[1].is_exact and use[1].linear is not None)
    return bool(
        elements(statement, store).intersect(region.context).is_subset(region.sets.any_of(covered))
    )


def _may_be_replayed(region: Region, statement: Statement, store: Access, last_nest: int) -> bool:
    """Whether an error up to `last_nest` would show the caller a value made from loads.

    The replay does those loads, so they must stay in the model: speculative code commits its
    stores early to an array that it takes to be unread.
    """
    nests = range(statement.position[0], last_nest + 1)
    may_raise = any(each.must_run for each in region.statements if each.position[0] in nests)
    has_loads = not all(access.is_write for access in statement.accesses)
    return may_raise and has_loads and region.is_shared(store.buffer)
