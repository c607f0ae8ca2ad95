"""Checks at run time that each iteration fills a scratch array before it reads it.

No analysis can tell that of an insertion sort or a stack. But such code fills its array from the
front, so one number says how much of it is fresh. If an access lies beyond that, the attempt is
given up and the loops run as written.
"""

from __future__ import annotations

from loopwright.analysis.orders import post_order
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation
from loopwright.ir.dialects import memref
from loopwright.ir.types import INDEX
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Access, Irregular, Region, Statement, Use, under
from loopwright.polyhedral.model.sets import only


def is_filled_from_the_front(uses: list[Use]) -> bool:
    """A guess: the writes follow counters, not data, and none updates an element in place."""
    writes = [(statement, access) for statement, access in uses if access.is_write]
    if uses[0][1].buffer.rank != 1 or all(
        access.is_exact and access.linear for _, access in writes
    ):
        return False
    for statement, write in writes:
        loads = {a.op: a for a in statement.accesses if not a.is_write and a.buffer.rank}
        index, stored = (
            post_order([value], lambda v: v.op.operands if v.op else ())
            for value in (write.op.operands[-1], write.op.operands[0])
        )
        updated = (
            loads[v.op] for v in stored if v.op in loads and loads[v.op].buffer is write.buffer
        )
        if any(value.op in loads for value in index) or any(
            load.op.operands[-1] is write.op.operands[-1] for load in updated
        ):
            return False
    return True


def watch(region: Region, uses: list[Use], scope: list[str]) -> None:
    """Adds the checks, and a watermark that each iteration of the loops over `scope` resets."""
    mark, axes = region.new_buffer(INDEX, None), tuple(map(Linear.of, scope))

    def noted(op: Operation, statement: Statement, model: Access) -> Operation:
        access = Access(op, mark, axes, model.domain, model.is_exact)
        statement.accesses = [*statement.accesses, access]
        return op

    for statement, access in uses:
        b, last = Builder.before(access.op), access.indices[-1]
        index = last.value if isinstance(last, Irregular) else access.op.operands[-1]
        fresh = noted(b.insert(memref.LoadOp([mark.value], [INDEX])), statement, access).result
        is_fresh = b.compare("sle" if access.is_write else "slt", index, fresh)
        b.check(is_fresh, "RuntimeError", "an earlier iteration wrote this element")
        if access.is_write:
            higher = b.binary("maxsi", fresh, b.add(index, 1))
            noted(b.store(higher, mark.value, []), statement, access)

    inside = under(region.statements, scope[-1])
    b = Builder(region.new_block(len(scope)), location=uses[0][1].op.location)
    domain = region.sets.any_of(only(s.domain, {*scope, *region.symbols}) for s in inside)
    reset = Access(b.store(b.constant(0), mark.value, []), mark, axes, domain)
    position = (*inside[0].position[: len(scope)], 0)
    start = Statement(
        b.block, dict(zip(scope, axes, strict=True)), scope, domain, [reset], position
    )
    region.statements.insert(region.statements.index(inside[0]), start)
    region.may_retry = True
