"""Which values are *active*: they vary with the inputs, and an output depends on them.

Numbers are followed one by one, through calls too. The contents of arrays are followed by their
class, and those of objects by their class and slot. An integer varies only if it holds a float's
bits, for which there is no rule.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from loopwright.analysis.orders import post_order
from loopwright.autodiff.array_rules import flows_of
from loopwright.autodiff.library import Library
from loopwright.autodiff.sharing import Sharing, handed_over
from loopwright.autodiff.structure import is_arbitrary, junctions
from loopwright.ir.core import INTERPRETER, Operation, Value
from loopwright.ir.dialects import arith, c_loops, derivatives, func, heap, lw, memref, raw
from loopwright.ir.interfaces import Call
from loopwright.ir.patterns import mnemonic
from loopwright.ir.types import I1, I64, INDEX, MemRefType, is_managed
from loopwright.transforms.rewriting import blocks_of, slot_value

_PIECEWISE_CONSTANT = frozenset(
    ("floor", "ceil", "round", "roundeven", "trunc", "fptosi", "fptoui")
)
_OPAQUE = (lw.CalloutOp, c_loops.UfuncOp, raw.IndirectOp, raw.ForeignOp, lw.CheckedOp, lw.ExtendOp)


class Activity:
    def __init__(
        self,
        functions: Mapping[str, func.FuncOp],
        ends: tuple[Sequence[Value], Sequence[Value]],
        level: int,
        library: Library,
    ) -> None:
        """The first of `functions` is the root, and `ends` are its inputs and outputs."""
        self.functions, self.sharing = functions, Sharing(functions)
        self._level, self._library = level, library
        self._after: dict[Hashable, list[Hashable]] = defaultdict(list)
        self._before: dict[Hashable, list[Hashable]] = defaultdict(list)
        #: For each class of objects, its slots of numbers and the classes that it holds.
        self._parts: dict[Hashable, dict[Hashable, None]] = defaultdict(dict)
        for access in self.sharing.slot_ops:
            self._parts[self.sharing.of(access.object)][self._slot(access)] = None
        for op in self.sharing.ops:
            self._add_flows(op)
        self._add_hidden_flows(ends[0])
        varied, useful = (
            set(post_order(map(self._node, values), edges.__getitem__))
            for values, edges in zip(ends, (self._after, self._before), strict=True)
        )
        self._varied, self._active = varied, varied & useful
        for holder in list(self._parts):
            if not self._active.isdisjoint(self._contents(holder)):
                self._active.add(holder)
        self._close_junctions()
        self._signatures = {name: self._signature(each) for name, each in functions.items()}
        self._working = {
            outer for op in self.sharing.ops if self._works(op) for outer in (op, *op.ancestors())
        }

    def __contains__(self, value: Value) -> bool:
        """Whether the value is active. An active array or object is one that has a shadow."""
        return self._node(value) in self._active

    def varies(self, value: Value) -> bool:
        """Whether it depends on an input, even if no output is known to depend on it."""
        return self._node(value) in self._varied

    def needs_rule(self, op: Operation) -> bool:
        """Whether an active value passes through an operation that computes."""
        return op in self._active

    def has_work(self, op: Operation) -> bool:
        """Whether it, or anything inside it, touches an active value."""
        return op in self._working

    def holds_active(self, op: heap.SlotOp) -> bool:
        return self._slot(op) in self._active

    def signature(self, op: Call | func.FuncOp) -> tuple[list[int], list[int]]:
        """The positions of a function's active parameters, and of its active results."""
        return self._signatures[op.symbol if isinstance(op, func.FuncOp) else str(op.callee)]

    def terms(self, op: Operation) -> range:
        """The operands with which the result of an elementwise operation varies."""
        count = len(op.operands)
        if isinstance(op, derivatives.DerivedOp):
            return range(count) if self.is_for_outer_request(op) else range(1, count)
        kind = mnemonic(op)
        if kind in _PIECEWISE_CONSTANT or isinstance(op, arith.CompareOp):
            return range(0)
        return range(1, 3) if kind == "select" else range(1 if kind == "copysign" else count)

    def is_for_outer_request(self, op: Operation) -> bool:
        """Whether it is an `lw.derived` that waits for this derivative to be differentiated."""
        is_derived = isinstance(op, derivatives.DerivedOp)
        return is_derived and op.attributes.get("level", self._level) != self._level

    def _node(self, value: Value) -> Hashable:
        return self.sharing.of(value) if is_managed(value.type) else value

    def _slot(self, op: heap.SlotOp) -> Hashable:
        held = slot_value(op)
        return self.sharing.of(held) if is_managed(held.type) else self.sharing.slot(op)

    def _contents(self, node: Hashable) -> list[Hashable]:
        return post_order([node], lambda each: self._parts.get(each, ()))

    def _flow(self, sources: Iterable[Hashable], target: Hashable) -> None:
        for source in sources:
            self._after[source].append(target)
            self._before[target].append(source)

    def _add_flows(self, op: Operation) -> None:
        for source, receiver in handed_over(op, self.functions):
            if not is_managed(source.type) and not isinstance(op, arith.SelectOp):
                self._flow([source], receiver)
        sources, targets = self._ends(op)
        self._flow(sources, op)
        for target in targets:
            self._flow([op], target)

    def _add_hidden_flows(self, inputs: Sequence[Value]) -> None:
        """Let arbitrary Python code pass values on, through its own objects and through globals."""
        arrays = (each for each in self.sharing.outside_arrays() if each not in inputs)
        places = [INTERPRETER, *map(self._node, arrays)]
        for op in filter(is_arbitrary, self.sharing.ops):
            if lw.OBSERVES not in op.attributes:
                self._flow(places, op)
                for place in places:
                    self._flow([op], place)

    def _ends(self, op: Operation) -> tuple[list[Hashable], list[Hashable]]:
        """What it computes from, and what it computes."""
        if isinstance(op, heap.GetOp | heap.SetOp):
            ends: list[list[Hashable]] = [[self._slot(op)], [self._node(slot_value(op))]]
            return (ends[0], ends[1]) if isinstance(op, heap.GetOp) else (ends[1], ends[0])
        sources, targets = self._values(op)
        found = (
            [n for x in each for n in self._contents(self._node(x))] for each in (sources, targets)
        )
        return next(found), next(found)

    def _values(self, op: Operation) -> tuple[Sequence[Value], Sequence[Value]]:
        if isinstance(op, memref.LoadOp):
            return [op.array], op.results
        if isinstance(op, memref.StoreOp):
            return [op.value], [op.array]
        if isinstance(op, arith.Elementwise) and not is_managed(op.result.type):
            return [op.operands[at] for at in self.terms(op)], op.results
        if found := flows_of(op, self._library):
            return found
        if not isinstance(op, _OPAQUE):
            return (), ()
        is_reader = "fresh" in op.attributes or lw.OBSERVES in op.attributes
        changed = [] if is_reader or not isinstance(op, lw.CalloutOp) else op.operands
        results = [
            each for each in op.results if isinstance(op, lw.CheckedOp) or not _is_discrete(each)
        ]
        return op.operands, [*results, *(each for each in changed if is_managed(each.type))]

    def _close_junctions(self) -> None:
        """Make values that receive the same operand all active, if one of them is."""
        for op in self.sharing.ops:
            groups = [group for junction in junctions(op) for group in junction.receivers]
            for group in groups:
                if any(map(self.__contains__, group)):
                    self._active.update(map(self._node, group))

    def _signature(self, function: func.FuncOp) -> tuple[list[int], list[int]]:
        calls = [
            op for op in self.sharing.ops if isinstance(op, Call) and op.callee == function.symbol
        ]
        results = range(len(function.type.results))
        return (
            [each.index for each in function.parameters if each in self],
            [at for at in results if any(call.results[at] in self for call in calls)],
        )

    def _works(self, op: Operation) -> bool:
        arguments = (value for block in blocks_of(op) for value in block.arguments)
        return (
            op in self._active
            or any(map(self.__contains__, (*op.results, *arguments)))
            or any(is_managed(value.type) and value in self for value in op.operands)
            or (isinstance(op, Call) and any(self.signature(op)))
        )


def _is_discrete(value: Value) -> bool:
    """Whether it holds truth values, counts or positions, which cannot encode a float."""
    element = value.type.element if isinstance(value.type, MemRefType) else value.type
    return element in (I1, I64, INDEX)
