"""Which arrays and objects of a function and its callees may be the same memory.

Those that can ever meet are one *class* (Steensgaard's analysis). A class has a shadow as a whole,
or has none. Within a function, sharper answers follow from where each array was made.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from loopwright.analysis.aliases import arrays_in, managed_in
from loopwright.analysis.orders import post_order
from loopwright.autodiff.structure import Junction, junctions
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, func, heap, lw
from loopwright.ir.interfaces import Access, Call, View
from loopwright.ir.patterns import origin_of
from loopwright.ir.types import REF, is_managed
from loopwright.transforms.rewriting import blocks_of, slot_value


def handed_over(
    op: Operation, functions: Mapping[str, func.FuncOp]
) -> Iterator[tuple[Value, Value]]:
    """(source, receiver) for each value that control flow or a call passes on unchanged."""
    for junction in junctions(op):
        for sources, receivers in zip(junction.sources, junction.receivers, strict=True):
            yield from ((source, receiver) for source in sources for receiver in receivers)
    if isinstance(op, arith.SelectOp):
        yield from ((source, op.result) for source in op.operands[1:])
    if isinstance(op, Call) and (callee := functions.get(op.callee or "")):
        yield from zip(op.operands, callee.parameters, strict=True)
        yield from zip(callee.entry.terminator.operands, op.results, strict=True)


class Sharing:
    """The alias classes of some functions.

    The first function is the root. No argument that it writes overlaps another.
    """

    def __init__(self, functions: Mapping[str, func.FuncOp]) -> None:
        self._root = next(iter(functions.values()))
        self.ops = [op for function in functions.values() for op in function.walk()]
        self._parents: dict[Value, Value] = {}
        self._merges: dict[Value, tuple[Hashable, tuple[Value, ...]]] = {}
        defined = (
            value
            for op in self.ops
            for value in (*op.results, *(x for block in blocks_of(op) for x in block.arguments))
        )
        self._ranks = {value: rank for rank, value in enumerate(defined)}
        for op in self.ops:
            self._link(op, functions)
        self.slot_ops = [op for op in self.ops if isinstance(op, heap.SlotOp)]
        while self._link_slots() or self._link_outside():
            pass

    def of(self, value: Value) -> Value:
        """The representative of the value's class."""
        while (parent := self._parents.get(value, value)) is not value:
            self._parents[value] = value = self._parents.get(parent, parent)
        return value

    def knows(self, value: Value) -> bool:
        return value in self._ranks

    def slot(self, op: heap.SlotOp) -> tuple[Value, str, int]:
        return self.of(op.object), op.field.name, op.number("offset")

    def _unite(self, first: Value, second: Value) -> bool:
        first, second = self.of(first), self.of(second)
        if first is not second:
            self._parents[second] = first
        return first is not second

    def _link(self, op: Operation, functions: Mapping[str, func.FuncOp]) -> None:
        for source, receiver in handed_over(op, functions):
            if is_managed(source.type):
                self._unite(source, receiver)
        may_return_operand = isinstance(op, lw.CalloutOp) and "fresh" not in op.attributes
        if isinstance(op, View | Access) or (may_return_operand and managed_in(op.results)):
            first, *others = managed_in((*op.operands, *op.results))
            for other in others:
                self._unite(first, other)
        for junction in junctions(op):
            self._note_merges(junction)

    def _note_merges(self, junction: Junction) -> None:
        for sources, receivers in zip(junction.sources, junction.receivers, strict=True):
            for receiver in managed_in(receivers):
                self._merges[receiver] = receiver.owner, sources

    def _link_slots(self) -> bool:
        held: dict[Hashable, Value] = {}
        pairs = ((self.slot(op), slot_value(op)) for op in self.slot_ops)
        linked = [
            self._unite(held.setdefault(slot, x), x) for slot, x in pairs if is_managed(x.type)
        ]
        return any(linked)

    def from_outside(self) -> list[heap.GetOp]:
        """The reads from objects that the root is given, or from objects that those hold."""
        reads: dict[Value, list[heap.GetOp]] = defaultdict(list)
        for op in self.slot_ops:
            if isinstance(op, heap.GetOp):
                reads[self.of(op.object)].append(op)

        def held(holder: Value) -> list[Value]:
            return [self.of(op.result) for op in reads[holder] if op.result.type == REF]

        given = (self.of(each) for each in self._root.parameters if each.type == REF)
        return [op for holder in post_order(given, held) for op in reads[holder]]

    def outside_arrays(self) -> list[Value]:
        """The arrays that the root is given, or finds in the objects that it is given."""
        return arrays_in([*self._root.parameters, *(op.result for op in self.from_outside())])

    def _link_outside(self) -> bool:
        """Unite what the caller's objects may hold several times.

        That is all arrays, and the objects that have a field in common.
        """
        held = [op.result for op in self.from_outside()]
        arrays, objects = arrays_in(held), {self.of(each) for each in held if each.type == REF}
        accesses = [op for op in self.slot_ops if self.of(op.object) in objects]
        first: dict[Hashable, Value] = {}
        linked = [self._unite(arrays[0], each) for each in arrays]
        linked += [self._unite(first.setdefault(x.field, x.object), x.object) for x in accesses]
        return any(linked)

    def roots(self, array: Value) -> list[Value]:
        """The allocations, parameters and other first values in which the array may lie."""

        def sources(value: Value) -> Iterator[Value]:
            return map(origin_of, self._merges[value][1] if value in self._merges else ())

        return [
            each for each in post_order([origin_of(array)], sources) if each not in self._merges
        ]

    def views_behind(self, array: Value) -> list[View]:
        """The views by which the array may have been made from its memory."""

        def sources(value: Value) -> Sequence[Value]:
            if isinstance(value.op, View):
                return [value.op.base]
            return self._merges[value][1] if value in self._merges else ()

        if all(self._is_own(x) or isinstance(x.op, lw.UndefinedOp) for x in self.roots(array)):
            return [x.op for x in post_order([array], sources) if isinstance(x.op, View)]
        views = (op for op in self.ops if isinstance(op, View))
        return [op for op in views if self.of(op.result) is self.of(array)]

    def _is_own(self, root: Value) -> bool:
        """Whether no other root lies in the same memory."""
        is_new = (
            root.op is not None and root.op.effects().allocates and not isinstance(root.op, Call)
        )
        is_shared = isinstance(root.op, lw.CalloutOp) and "fresh" not in root.op.attributes
        return (is_new and not is_shared) or root.owner is self._root.entry

    def may_ever_meet(self, first: Value, second: Value) -> bool:
        """Whether two arrays may share memory, even when taken from different iterations."""
        if self.of(first) is not self.of(second):
            return False
        left, right = (
            {each for each in self.roots(array) if not isinstance(each.op, lw.UndefinedOp)}
            for array in (first, second)
        )
        return not (left.isdisjoint(right) and all(map(self._is_own, left | right)))

    def are_apart(self, first: Value, second: Value) -> bool:
        """Whether two arrays share no element at a place where both are in scope."""
        seen: set[tuple[Value, ...]] = set()
        pending = [(first, second)]
        while pending:
            pair = tuple(sorted(map(origin_of, pending.pop()), key=self._ranks.__getitem__))
            early, late = pair
            if pair in seen or not self.may_ever_meet(early, late):
                continue
            seen.add(pair)
            if early is late or not self._is_in_scope(early, late):
                return False
            if late in self._merges:
                owner, sources = self._merges[late]
                is_together = early in self._merges and self._merges[early][0] is owner
                others = self._merges[early][1] if is_together else [early] * len(sources)
                pending += zip(others, sources, strict=True)
            elif not isinstance(late.op, lw.EmptyOp):
                return False
        return True

    def _is_in_scope(self, early: Value, late: Value) -> bool:
        """Whether `early` is visible where `late` is defined.

        A loop's results come before its body in rank, but are not in scope there.
        """
        inner = late.op or late.block.terminator
        around = [inner, *inner.ancestors()]
        is_visible = any(op.parent is early.block for op in around)
        return is_visible and not (early.op is not None and early.op in around[1:])
