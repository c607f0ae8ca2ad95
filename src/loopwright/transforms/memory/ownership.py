"""Inserts `lw.retain` and `lw.release`, so that an array is freed as soon as it is dead.

Only arrays that may lie in memory which compiled code allocated are counted. Of those:

- A parameter is borrowed from the caller, and a view from its base, whose life it lengthens.
- Every other one is an *owner*: it holds one reference from its definition on.
- Handing an array to a loop, a yield or a return hands over a reference. An owner gives its own
  if that is its last use, so swapping two arrays round a loop costs nothing.
- An owner that is last used inside a branch is given to every side of the branch, except in an
  attempt. Any other is released after its last use.

An error skips the releases: the entry function then frees all that the call allocated.
"""

from __future__ import annotations

from collections import defaultdict

from loopwright.analysis.aliases import arrays_in, forwarded_arrays, returned_values
from loopwright.analysis.call_graph import CallGraph
from loopwright.analysis.context import PassContext
from loopwright.analysis.orders import post_order
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import arith, lw, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Call, ControlFlow, Function, Return, View


def count_references(module: ModuleOp, context: PassContext) -> None:
    makers = [op for op in module.walk() if isinstance(op, lw.EmptyOp | lw.CalloutOp)]
    allocated = [array for op in makers for array in arrays_in(op.results)]
    if not allocated:
        return
    calls = context.analysis(CallGraph)
    counted = _arrays_reached(allocated, calls)
    functions = [function for function in calls.functions if not function.is_external]
    if unstructured := next((f for f in functions if len(f.regions[0].blocks) > 1), None):
        context.declined(unstructured.location, "references are counted before lowering only")
        return
    for function in functions:
        _Counter(function, counted).run()
    for maker in (op for op in makers if op.is_inside(lw.AttemptOp)):
        _release_when_abandoned(maker)


def _release_when_abandoned(maker: Operation) -> None:
    """The call goes on after that, and may well make the attempt again."""
    array, attempt, op = maker.result, maker.enclosing(lw.AttemptOp), maker.next
    while op is not None and not (isinstance(op, lw.ReleaseOp) and array in op.operands):
        inside, op = list(op.walk()), op.next
        for way_out in (each for each in inside if isinstance(each, lw.AbandonOp)):
            if way_out.enclosing(lw.AttemptOp) is attempt:
                _release_before(way_out, array)


def _release_before(way_out: lw.AbandonOp, array: Value) -> None:
    b = Builder.before(way_out)
    if arith.integer_of(way_out.condition) != 1:
        always, choice = b.boolean(True), b.if_(way_out.condition, lambda: None)
        choice.attributes[scf.UNLIKELY] = UNIT
        way_out.set_operand(0, always)
        way_out.move_before(choice.then_block.terminator)
    Builder.before(way_out).insert(lw.ReleaseOp([array]))


def _arrays_reached(allocated: list[Value], calls: CallGraph) -> set[Value]:
    """The arrays, in any function, that may lie in one of `allocated`."""
    receivers: dict[Value, list[Value]] = defaultdict(list)
    for function in calls.functions:
        for op in function.walk():
            for source, receiver in _flows(op, calls):
                receivers[source].append(receiver)
    return set(post_order(allocated, receivers.__getitem__))


def _flows(op: Operation, calls: CallGraph) -> list[tuple[Value, Value]]:
    if isinstance(op, ControlFlow):
        return list(forwarded_arrays(op))
    if isinstance(op, View | arith.SelectOp):
        return [(array, op.result) for array in arrays_in(op.operands)]
    if isinstance(op, Call) and (callee := calls.callee(op)) and not callee.is_external:
        flows = list(zip(op.operands, callee.parameters, strict=True))
        for returned in returned_values(callee):
            flows.extend(zip(returned, op.results, strict=True))
        return flows
    return []


class _Counter:
    """Counts references in one function, a block at a time from the outside in."""

    def __init__(self, function: Function, counted: set[Value]) -> None:
        self._entry = function.regions[0].entry
        self._counted = counted
        self._bases: dict[Value, Value] = {}
        #: For a block and an array, the last operation of the block that uses it or holds a use.
        self._last_use: dict[tuple[Block, Value], Operation] = {}
        self._used_inside: set[tuple[Operation, Value]] = set()
        self._pending: list[tuple[Block, list[Value]]] = [(self._entry, [])]
        for op in self._entry.walk():
            self._record_uses(op)

    def run(self) -> None:
        while self._pending:
            self._count_block(*self._pending.pop())

    def _base(self, array: Value) -> Value:
        """The owner or parameter that keeps `array` alive."""
        return self._bases.get(array, array)

    def _record_uses(self, op: Operation) -> None:
        if isinstance(op, View):
            self._bases[op.result] = self._base(op.base)
        elif not isinstance(op, memref.DimOp):
            for array in op.operands:
                if array in self._counted:
                    self._record_use(op, self._base(array))

    def _record_use(self, op: Operation, base: Value) -> None:
        self._last_use[op.block, base] = op
        for outer in op.ancestors():
            if op.block is base.block or (outer, base) in self._used_inside:
                return
            self._used_inside.add((outer, base))
            self._last_use[outer.block, base] = op = outer

    def _count_block(self, block: Block, given: list[Value]) -> None:
        """`given` are the owners from outside that this block must release or hand on."""
        dying: dict[Operation | None, list[Value]] = defaultdict(list)
        arguments = [] if block is self._entry else block.arguments
        for owner in (*given, *arguments):
            if owner in self._counted:
                dying[self._last_use.get((block, owner))].append(owner)
        ops = list(block)
        _insert_each(Builder.before(ops[0]), lw.ReleaseOp, dying[None])
        for op in ops:
            if not isinstance(op, View):
                for owner in op.results:
                    if owner in self._counted:
                        dying[self._last_use.get((block, owner), op)].append(owner)
            self._count_operation(op, dying.get(op, []))

    def _count_operation(self, op: Operation, dying: list[Value]) -> None:
        """`dying` are the owners that nothing needs after `op`."""
        for array in self._handed_over(op):
            base = self._base(array)
            if base in dying and (op, base) not in self._used_inside:
                dying.remove(base)
            else:
                _insert_each(Builder.before(op), lw.RetainOp, [array])
        given: list[Value] = []
        is_choice = isinstance(op, scf.Choice) and all(region.blocks for region in op.regions)
        if dying and is_choice and not op.is_inside(lw.AttemptOp):
            given = [owner for owner in dying if owner.owner is not op]
            dying = [owner for owner in dying if owner.owner is op]
        self._pending.extend((block, given) for region in op.regions for block in region.blocks)
        selected = isinstance(op, arith.SelectOp) and op.result in self._counted
        if selected or dying:
            after = Builder.after(op)
            _insert_each(after, lw.RetainOp, op.results if selected else [])
            _insert_each(after, lw.ReleaseOp, dying)

    def _handed_over(self, op: Operation) -> list[Value]:
        if isinstance(op, ControlFlow | Return):
            return [array for array in op.operands if array in self._counted]
        return []


def _insert_each(builder: Builder, kind: type[Operation], arrays: list[Value]) -> None:
    for array in arrays:
        builder.insert(kind([array]))
