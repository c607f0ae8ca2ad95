"""Forward mode: beside each active value, its tangent is computed, in place.

An array's or an object's tangent is its *shadow*, which has the same layout and goes wherever it
goes. Reverse mode needs the shadows too, to hold adjoints, and so runs this without `numbers`.
"""

from __future__ import annotations

from functools import cached_property

from loopwright.autodiff.activity import Activity
from loopwright.autodiff.array_rules import CLoop, is_linear_callout
from loopwright.autodiff.library import Library
from loopwright.autodiff.slopes import no_rule, outer_slopes, slopes
from loopwright.autodiff.structure import (
    append,
    copy,
    junctions,
    like,
    or_zero,
    refuse,
    retype,
    zeros_with_strides,
)
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import arith, c_loops, derivatives, func, heap, lw, memref
from loopwright.ir.interfaces import Call, View
from loopwright.ir.types import I1, REF, is_managed
from loopwright.transforms.rewriting import blocks_of, slot_value


class Tangents:
    def __init__(self, activity: Activity, library: Library, *, numbers: bool) -> None:
        self._activity, self._library, self._numbers = activity, library, numbers
        #: A number that is missing here has a tangent of zero.
        self.of: dict[Value, Value] = {}

    def is_followed(self, value: Value) -> bool:
        return value in self._activity and (self._numbers or is_managed(value.type))

    def or_zero(self, b: Builder, value: Value) -> Value:
        return or_zero(b, self.of, value)

    def zeros(self, b: Builder, op: Operation, value: Value) -> Value:
        """The shadow of an array that comes from outside, through `op`."""
        if value.type == REF:
            refuse(
                op,
                "A value that is differentiated passes through a list or an object from outside",
                "make that list or object inside the function, or use an array",
            )
        if self._activity.sharing.of(value) not in self._restrided:
            return like(b, value, zeroed=True)
        message = "the derivative of a reshaped array needs elements that do not overlap"
        b.check(b.negate(b.value("lw.self_overlap", [value], I1)), "ValueError", message)
        return zeros_with_strides(b, value)

    @cached_property
    def _restrided(self) -> set[Value]:
        sharing = self._activity.sharing
        return {sharing.of(op.base) for op in sharing.ops if isinstance(op, lw.RestrideOp)}

    def helper(self, function: func.FuncOp) -> None:
        """Differentiate a callee, adding tangents to its parameters and to its results."""
        parameters, results = self._activity.signature(function)
        for parameter in filter(self.is_followed, [function.parameters[at] for at in parameters]):
            self.of[parameter] = function.entry.add_argument(parameter.type)
        self.block(function.entry)
        end = function.entry.terminator
        returned = [
            end.operands[at] for at in results if self._numbers or is_managed(end.operands[at].type)
        ]
        append(end, *(self.or_zero(Builder.before(end), value) for value in returned))
        retype(function)

    def block(self, block: Block) -> None:
        for op in filter(self._activity.has_work, block.without_terminator()):
            self.operation(op)

    def operation(self, op: Operation) -> None:
        if op.regions:
            self._structured(op)
        elif isinstance(op, Call):
            self._call(op)
        elif isinstance(op, heap.FieldOp):
            self._field(op)
        elif (
            self._numbers and self._activity.needs_rule(op) and is_linear_callout(op, self._library)
        ):
            self._mirror(op)
        elif any(is_managed(each.type) for each in op.results):
            self._managed(op)
        elif self._numbers:
            self._number(op)

    def _mirror(self, op: Operation) -> Operation:
        """The same operation on the shadows."""
        b = Builder.after(op)
        shadows = {
            each: self.of[each] for each in op.operands if is_managed(each.type) and each in self.of
        }
        twin = b.insert(op.clone(shadows))
        self.of.update(zip(op.results, twin.results, strict=True))
        for result in twin.results:
            result.name = result.name and f"d_{result.name}"
        return twin

    def _structured(self, op: Operation) -> None:
        handed: list[tuple[Operation, Value]] = []
        for junction in junctions(op):
            for sources, receivers in zip(junction.sources, junction.receivers, strict=True):
                if self.is_followed(receivers[0]):
                    handed += zip(junction.feeders, sources, strict=True)
        for junction in junctions(op):
            for receivers in junction.receivers:
                if self.is_followed(receivers[0]):
                    self.of.update(zip(receivers, junction.receive(receivers[0]), strict=True))
        for block in blocks_of(op):
            self.block(block)
        for feeder, source in handed:
            append(feeder, self.or_zero(Builder.before(feeder), source))

    def _call(self, op: Call) -> None:
        parameters, results = self._activity.signature(op)
        given = [op.operands[at] for at in parameters]
        followed = [each for each in given if self._numbers or is_managed(each.type)]
        append(op, *(self.or_zero(Builder.before(op), each) for each in followed))
        for result in [op.results[at] for at in results]:
            if self._numbers or is_managed(result.type):
                self.of[result] = op.add_result(result.type)

    def _field(self, op: heap.FieldOp) -> None:
        if isinstance(op, heap.GrowOp):
            self._mirror(op)
        if not isinstance(op, heap.SlotOp) or not self._activity.holds_active(op):
            return
        if isinstance(op, heap.SetOp):
            twin = self._mirror(op)
            twin.set_operand(len(op.operands) - 1, self.or_zero(Builder.before(twin), op.value))
        elif self.is_followed(slot_value(op)):
            self._mirror(op)

    def _managed(self, op: Operation) -> None:
        if self._activity.needs_rule(op) and not is_linear_callout(op, self._library):
            no_rule(op)
        if (
            isinstance(op, View)
            and memref.type_of(op.base).element != memref.type_of(op.result).element
        ):
            no_rule(op)
        if isinstance(op, lw.EmptyOp):
            self._mirror(op).attributes[derivatives.ZEROED] = UNIT
        elif isinstance(op, View | arith.SelectOp | heap.NewOp | lw.UndefinedOp):
            self._mirror(op).attributes.pop("read_only", None)
        else:
            for result in filter(self.is_followed, op.results):
                self.of[result] = self.zeros(Builder.after(op), op, result)

    def _number(self, op: Operation) -> None:
        if isinstance(op, memref.StoreOp):
            twin = self._mirror(op)
            twin.set_operand(0, self.or_zero(Builder.before(twin), op.value))
        elif isinstance(op, lw.ClearOp):
            self._mirror(op)
        elif not self._activity.needs_rule(op):
            return
        elif isinstance(op, memref.LoadOp):
            self._mirror(op)
        elif isinstance(op, c_loops.ArrayLoopOp):
            loop, b = CLoop.of(op), Builder.before(op)
            primals = op.arrays if loop.results else [copy(b, x, like(b, x)) for x in op.arrays]
            loop.apply(Builder.after(op), self._library, primals, self.of.get, False)
        else:
            self._chain(op)

    def _chain(self, op: Operation) -> None:
        b, is_outer = Builder.after(op), self._activity.is_for_outer_request(op)
        for at in self._activity.terms(op):
            if (change := self.of.get(op.operands[at])) is None:
                continue
            found = outer_slopes(op, at, False) if is_outer else slopes(op, at, self._library)
            for result, slope in found:
                term = b.convert(slope(b, change), result.type)
                self.of[result] = (
                    b.binary("addf", self.of[result], term) if result in self.of else term
                )
