"""Copies the bodies of statements into the new loops.

A check that depends on data abandons the attempt instead of raising. The loops then run again, in
order, and raise what Python would. A sealed statement does raise, and its fork catches that.
"""

from __future__ import annotations

from collections.abc import Callable

from loopwright.ir.attributes import UNIT, DenseArray
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.dialects import lw, scf
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.types import I128, INDEX
from loopwright.polyhedral.codegen.memory import Memory
from loopwright.polyhedral.model import region as model
from loopwright.polyhedral.model.expressions import Expressions
from loopwright.polyhedral.model.linear import Linear, later
from loopwright.polyhedral.model.region import (
    INDEX_VALUE,
    Access,
    Buffer,
    Irregular,
    Statement,
    copy_operations,
)
from loopwright.polyhedral.model.sets import meets, renamed
from loopwright.transforms.memory.mem2reg import on_stack

#: Python might have raised before a `while` that never ends, so an attempt gives up after this.
_MOST_WHILE_TRIPS = 2**24


class Bodies:
    """Emits statements, with their accesses directed to the planned storage.

    `flag` says whether the attempt was abandoned. `classes` tells apart what cannot overlap.
    """

    def __init__(self, region: model.Region, expressions: Expressions, memory: Memory) -> None:
        self._region, self._x, self._memory, self._b = region, expressions, memory, expressions.b
        self.flag: Value | None = None
        self.classes: dict[Buffer, DenseArray] = {}
        self.lanes: str | None = None
        self.stand_ins: dict[Access, Access] = {}

    def attempt(self, build: Callable[[], None]) -> None:
        if self.flag is None:
            build()
            return
        op = self._b.insert(lw.AttemptOp([self.flag], regions=[Region([Block()])]))
        with self._b.inside(op.body):
            build()
            self._b.yield_()

    def leave_if_abandoned(self) -> None:
        if self.flag is not None:
            self._b.insert(lw.AbandonOp([self._b.load(self.flag, [])]))

    def emit(self, statement: Statement, is_conditional: bool) -> None:
        """If it `is_conditional`, the loops around also run outside its domain."""
        x, b = self._x, self._b
        values = dict(
            zip(statement.body.arguments, map(x.linear, statement.origin.values()), strict=True)
        )
        copies = copy_operations(b, statement.body, values)
        x.values.update({name: values[value] for name, value in statement.inner.items()})
        place = b.block, b.anchor
        for access in (self.stand_ins.get(each, each) for each in statement.accesses):
            op = copies[access.op]
            b.block, b.anchor = op.block, op
            array, indices = self._memory.element(statement, access, values)
            op.set_operands([*op.operands[: access.is_write], array, *indices])
            if access.buffer.is_ours and indices and not access.is_write:
                # Its storage covers only what the statements do touch.
                op.attributes.pop(scf.SPECULATABLE, None)
            if is_conditional and self.lanes:
                # It is known to be harmless only in the domain, which some lanes may leave.
                op.attributes.pop(scf.SPECULATABLE, None)
            if indices and access.buffer in self.classes:
                op.attributes[lw.ALIAS_CLASS] = self.classes[access.buffer]
            if self.lanes and self._creeps(access, self.lanes):
                op.attributes[scf.CREEPS] = UNIT
        b.block, b.anchor = place
        for name in statement.inner:
            del x.values[name]
        for op in copies.values() if self.flag and not statement.is_sealed else ():
            _make_speculative(op)

    def _creeps(self, access: Access, lanes: str) -> bool:
        """Whether no index that is not linear ever rises by more than one from lane to lane."""
        sets, odd = self._region.sets, [i for i in access.indices if isinstance(i, Irregular)]
        names = {lanes: later(lanes), INDEX_VALUE: later(INDEX_VALUE)}
        leaps = sets.equal(later(lanes), Linear.of(lanes) + 1)
        leaps = leaps.intersect(sets.below(Linear.of(INDEX_VALUE) + 1, later(INDEX_VALUE)))
        for index in odd:
            points = index.relation.intersect(access.domain).intersect(self._region.context)
            if not index.is_exact or meets(points.intersect(renamed(points, names)), leaps):
                return False
        return bool(odd) and not access.is_write


def _make_speculative(op: Operation) -> None:
    b = Builder.before(op)
    if isinstance(op, lw.CheckOp):
        b.insert(lw.AbandonOp([b.negate(op.condition)]))
        op.erase()
    elif isinstance(op, lw.CheckedOp):
        result = b.value(op.unchecked, op.operands, INDEX)
        b.insert(lw.AbandonOp([_overflows(b, op.unchecked, op.operands, result)]))
        op.replace_with([result])
    elif isinstance(op, scf.WhileOp) and not op.always_ends:
        count = on_stack(b, INDEX)
        b.store(b.constant(0), count, [])
        b = Builder.before(op.after.terminator)
        b.store(b.add(done := b.load(count, []), 1), count, [])
        b.insert(lw.AbandonOp([b.compare("sgt", done, _MOST_WHILE_TRIPS)]))


def _overflows(b: Builder, name: str, operands: tuple[Value, ...], result: Value) -> Value:
    x, y = operands
    if name == "arith.muli" and (factor := integer_of(y)) and factor > 0:
        most, least = (2**63 - 1) // factor, -(2**63 // factor)
        return b.any_of([b.compare("sgt", x, most), b.compare("slt", x, least)])
    if name == "arith.muli":
        exact = b.mul(b.convert(x, I128), b.convert(y, I128))
        return b.compare("ne", exact, b.convert(result, I128))
    if name == "arith.shli":
        return b.any_of([b.compare("ugt", y, 63), b.compare("ne", b.binary("shrsi", result, y), x)])
    other = b.binary("xori", y, result) if name == "arith.addi" else b.binary("xori", x, y)
    return b.compare("slt", b.binary("andi", b.binary("xori", x, result), other), 0)
