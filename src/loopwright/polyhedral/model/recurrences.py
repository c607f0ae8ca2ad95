"""The recurrence of a statement: those of its operations that need an earlier iteration."""

from __future__ import annotations

from functools import partial, reduce

from loopwright.analysis.orders import post_order
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import arith, lw, scf
from loopwright.polyhedral.model.region import Buffer, Statement
from loopwright.transforms.math.library_results.brackets import exponent_of
from loopwright.transforms.vector.vectorize import can_widen

_ASSOCIATIVE = ("minsi", "maxsi", "minui", "maxui", "addi")


class Recurrence:
    """The `ops` of a statement that wait for the `held` ones, or cannot run in lanes.

    Invariant: running all other operations first changes nothing. `values` come from `ops`, and
    `branches` are the `if`s whose conditions do not.
    """

    def __init__(self, statement: Statement, held: set[Operation]) -> None:
        self._statement, self._held = statement, held
        self._accesses = {access.op: access for access in statement.accesses}
        self.ops: set[Operation] = set()
        self.values: set[Value] = set()
        self.branches: set[Operation] = set()
        #: What the waiting operations have done so far, which later ones may not overtake.
        self._touched: set[Buffer] = set()
        self._stored: set[Buffer] = set()
        self._has_checked = False
        self._visit(statement.body)

    def _visit(self, block: Block) -> None:
        for op in (each for each in block if not each.IS_TERMINATOR):
            if isinstance(op, scf.IfOp) and op.else_block and op.condition not in self.values:
                self.branches.add(op)
                for side in (op.then_block, op.else_block):
                    self._visit(side)
                    pairs = zip(op.results, side.terminator.operands, strict=True)
                    self.values.update(result for result, given in pairs if given in self.values)
            elif any(map(self._waits, op.walk())):
                self._hold(op)

    def _waits(self, op: Operation) -> bool:
        if op in self._held or not can_widen(op) or not self.values.isdisjoint(op.operands):
            return True
        if exponent_of(op) == 2 and any(map(self._accumulates, op.result.users)):
            return True  # Next to the sum, its last bit seldom matters.
        access = self._accesses.get(op)
        if access and access.buffer in (self._touched if access.is_write else self._stored):
            return True
        is_safe = access and access.is_exact and access.linear is not None and not access.is_write
        return self._has_checked and (op.effects().traps or bool(op.regions)) and not is_safe

    def _accumulates(self, op: Operation) -> bool:
        return op.name == "arith.addf" and not self.values.isdisjoint(op.operands)

    def _hold(self, op: Operation) -> None:
        self.values.update(op.results)
        for inner in op.walk():
            self.ops.add(inner)
            self._has_checked |= isinstance(inner, lw.CheckOp)
            if access := self._accesses.get(inner):
                self._has_checked |= access.buffer.is_token
                self._touched.add(access.buffer)
                self._stored.update([access.buffer] * access.is_write)

    def regroup(self) -> None:
        """In integer maxima, minima and sums, combine first the operands that do not wait."""
        for op in reversed(list(self._statement.body.walk())):
            is_free = isinstance(op, arith.BinaryOp) and op.kind in _ASSOCIATIVE
            if is_free and op in self.ops and op.parent_op not in self.ops:
                self._regroup(op)

    def _regroup(self, root: Operation) -> None:
        def parts(value: Value) -> tuple[Value, ...]:
            op = value.op
            is_inner = op is root or (op in self.ops and len(value.uses()) == 1)
            return op.operands if op and is_inner and (op.name, op.block) == kind else ()

        kind = root.name, root.block
        tree = [value for value in post_order([root.result], parts) if parts(value)]
        terms = [term for value in tree for term in parts(value) if term not in tree]
        early = [term for term in terms if term not in self.values]
        late = [term for term in terms if term in self.values]
        if len(early) < 2 or not late:
            return
        join = partial(Builder.before(root).binary, root.name.removeprefix("arith."))
        total = reduce(join, early)
        for term in late:
            total = join(total, term)
            assert total.op is not None
            self._hold(total.op)
        root.result.replace_uses(total)
        self._statement.redirect(lambda access: access.with_values({root.result: total}))
        for op in (value.op for value in reversed(tree) if value.op):
            self.ops.remove(op)
            op.erase()
