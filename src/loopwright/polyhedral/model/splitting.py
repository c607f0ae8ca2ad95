"""Statement splitting: parts a statement's recurrence from the work that can run ahead of it.

    s += math.sqrt(x[i]) / w[i]         t = math.sqrt(x[i]) / w[i]
                                        s += t

A branch whose condition does not wait is in both halves. Any other operation with regions is in
one of them, whole.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from loopwright.analysis.orders import post_order
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Operation, Value
from loopwright.ir.dialects import arith, memref, scf
from loopwright.ir.types import IntegerType
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.recurrences import Recurrence
from loopwright.polyhedral.model.region import Access, Buffer, Region, Statement

_Item = Operation | Value


def split_statement(
    region: Region, statement: Statement, held: Collection[Operation], others: Iterable[Access] = ()
) -> tuple[Statement, Statement]:
    """Two new statements: the work that can run ahead, and the recurrence.

    `held` are the operations that must keep their place. The statement itself stays as it is.

    `others` are the writes of other statements that may come between the two halves.
    """
    late, copies = statement.cloned(region)
    recurrence = Recurrence(late, {copies[op] for op in held})
    recurrence.regroup()
    slices = _Slices(late, recurrence, others)
    kept = slices.backward_slice(
        [op for op in late.body.walk() if op in recurrence.ops], slices.is_passed
    )
    passed = [item for item in kept if isinstance(item, Value) and slices.is_passed(item)]
    effects = (op for op in late.body.walk() if op not in recurrence.ops and slices.must_run(op))
    ahead = slices.backward_slice([*effects, *passed], lambda _: False)

    early, copies = late.cloned(region)
    scalars = [region.new_buffer(value.type, value.name) for value in passed]
    b, stores = Builder(early.body, location=statement.location), []
    for value, scalar in zip(passed, scalars, strict=True):
        assert value.op is not None
        stores.append(b.store(_lifted(copies[value.op].results[value.index]), scalar.value, []))
    _finish(early, [copies[op] for op in ahead if isinstance(op, Operation)], stores, scalars)

    b = Builder(late.body, late.body.first, statement.location)
    loads = [b.insert(memref.LoadOp([each.value], [each.element])) for each in scalars]
    renewed = {value: load.result for value, load in zip(passed, loads, strict=True)}
    for value, new in renewed.items():
        value.replace_uses(new)
    late.redirect(lambda access: access.with_values(renewed))
    _finish(late, [op for op in kept if isinstance(op, Operation)], loads, scalars)
    early.position, late.position = (*statement.position, 0, 0), (*statement.position, 0, 1)
    return early, late


class _Slices:
    """Backward slices of one statement, which decide what each of its halves holds."""

    def __init__(
        self, statement: Statement, recurrence: Recurrence, others: Iterable[Access]
    ) -> None:
        self._recurrence, self._ops = recurrence, set(statement.body.walk())
        self._accesses = {access.op: access for access in statement.accesses}
        self._written = {access.buffer for access in (*statement.writes, *others)}

    def backward_slice(self, roots: Iterable[_Item], stops: Callable[[Value], bool]) -> list[_Item]:
        """All that the roots need, not looking behind the values at which it `stops`."""

        def needs(item: _Item) -> list[_Item]:
            if isinstance(item, Operation):
                whole = item not in self._recurrence.branches
                around = [item.parent_op] if item.parent_op else []
                return [*item.operands, *around, *(item.children() if whole else ())]
            if item.op is None or item.op not in self._ops or stops(item):
                return []
            sides = item.op.regions if item.op in self._recurrence.branches else ()
            return [item.op, *(side.entry.terminator.operands[item.index] for side in sides)]

        return post_order(roots, needs)

    def must_run(self, op: Operation) -> bool:
        effects, is_endless = op.effects(), isinstance(op, scf.WhileOp) and not op.always_ends
        return effects.raises or bool(effects.writes) or is_endless

    def is_passed(self, value: Value) -> bool:
        """Whether the second half had better read a value than compute it for itself."""
        op = value.op
        if op is None or op in self._recurrence.ops or value in self._recurrence.values:
            return False
        while isinstance(op, arith.CastOp) and (source := op.operands[0].op):
            op = source
        if access := self._accesses.get(op):
            is_plain = access.linear is not None and access.is_exact
            return not is_plain or access.buffer in self._written
        return not self._is_of_counters(op)

    def _is_of_counters(self, root: Operation) -> bool:
        ops = post_order(
            [root], lambda op: (v.op for v in op.operands if v.op in self._ops and v.op)
        )
        return root not in self._ops or all(
            op.effects() is PURE
            and not op.regions
            and (isinstance(op.result.type, IntegerType) or not op.operands)
            for op in ops
        )


def _lifted(value: Value) -> Value:
    """The value after the branches around it, where it is undefined if they went the other way."""
    while (branch := value.block.parent_op) is not None:
        for side in (region.entry for region in branch.regions):
            end, given = side.terminator, value
            if side is not value.block:
                given = Builder.before(end).value("lw.undefined", (), value.type)
            end.set_operands((*end.operands, given))
        value = branch.add_result(value.type)
    return value


def _finish(
    half: Statement, kept: list[Operation], added: Collection[Operation], scalars: list[Buffer]
) -> None:
    """Drop all but the `kept` operations and those `added` to store or load the scalars."""
    half.keep_only({*kept, *added})
    indices = tuple(map(Linear.of, half.variables))
    half.accesses += [
        Access(*pair, indices, half.domain) for pair in zip(added, scalars, strict=True)
    ]
