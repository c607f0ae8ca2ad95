"""Inserts `lw.retain` and `lw.release`, so that memory is freed as soon as it is dead.

Objects are counted, and the arrays that may lie in memory which compiled code allocated. Of those:

- A parameter is borrowed from the caller, and a view from its base, whose life it lengthens.
- What is read from a field is borrowed from the object, if the field stays as it is meanwhile.
- Every other one is an *owner*: it holds one reference from its definition on.
- Handing a value to a loop, a yield or a return hands over a reference. An owner gives its own
  if that is its last use, so swapping two arrays round a loop costs nothing.
- An owner that is last used inside a branch is given to every side of the branch, except in an
  attempt. Any other is released after its last use.

An error skips the releases: the entry function then frees all that the call allocated. Where a
`try` may catch it instead, an `lw.unwind` lists the owners ahead of each operation that may fail.
"""

from __future__ import annotations

from collections import defaultdict

from loopwright.analysis.aliases import managed_in, returned_values
from loopwright.analysis.call_graph import CallGraph
from loopwright.analysis.context import PassContext
from loopwright.analysis.effects import EffectAnalysis
from loopwright.analysis.orders import post_order
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import arith, errors, heap, lw, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Call, ControlFlow, Function, Return, View
from loopwright.ir.types import REF
from loopwright.transforms.rewriting import blocks_of

_MAKERS = (
    lw.EmptyOp,
    lw.ExtendOp,
    lw.CalloutOp,
    heap.NewOp,
    heap.GetOp,
    heap.UnboxOp,
    errors.CatchOp,
)


#: The owners that an error must release; `None` where it need not.
_Owners = list[Value] | None


def count_references(module: ModuleOp, context: PassContext) -> None:
    makers = [op for op in module.walk() if isinstance(op, _MAKERS)]
    allocated = [value for op in makers for value in managed_in(op.results)]
    allocated += [p for f in module.body if isinstance(f, Function) for p in _objects_given(f)]
    if not allocated:
        return
    calls = context.analysis(CallGraph)
    counted = _reached(allocated, calls)
    functions = [function for function in calls.functions if not function.is_external]
    if unstructured := next((f for f in functions if len(f.regions[0].blocks) > 1), None):
        context.declined(unstructured.location, "references are counted before lowering only")
        return
    invoked = [
        f for f in functions if any(isinstance(c, errors.InvokeOp) for c in calls.calls_to[f])
    ]
    caught = set(post_order(invoked, calls.callees))
    for function in functions:
        _Counter(function, counted, context).run([] if function in caught else None)
    for maker in (op for op in makers if managed_in(op.results) and op.is_inside(lw.AttemptOp)):
        _release_when_abandoned(maker)


def _objects_given(function: Function) -> list[Value]:
    return [] if function.is_external else [p for p in function.parameters if p.type == REF]


def _release_when_abandoned(maker: Operation) -> None:
    """Release what `maker` allocates on each way out of its attempt.

    The call goes on after that, and may well make the attempt again.
    """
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


def _reached(allocated: list[Value], calls: CallGraph) -> set[Value]:
    """The values, in any function, that may be one of `allocated` or lie in one."""
    receivers: dict[Value, list[Value]] = defaultdict(list)
    for function in calls.functions:
        for op in function.walk():
            for source, receiver in _flows(op, calls):
                receivers[source].append(receiver)
    return set(post_order(allocated, receivers.__getitem__))


def _flows(op: Operation, calls: CallGraph) -> list[tuple[Value, Value]]:
    if isinstance(op, ControlFlow):
        edges = op.edges() if managed_in(op.operands) else []
        pairs = (pair for edge in edges for pair in zip(edge.operands, edge.inputs, strict=True))
        return [(op.operands[position], receiver) for position, receiver in pairs]
    if isinstance(op, View | arith.SelectOp):
        return [(array, op.result) for array in managed_in(op.operands)]
    if isinstance(op, Call) and (callee := calls.callee(op)) and not callee.is_external:
        flows = list(zip(op.operands, callee.parameters, strict=True))
        for returned in returned_values(callee):
            flows.extend(zip(returned, op.results, strict=True))
        return flows
    return []


class _Counter:
    """Counts references in one function, a block at a time from the outside in."""

    def __init__(self, function: Function, counted: set[Value], context: PassContext) -> None:
        self._context = context
        self._entry = function.regions[0].entry
        self._counted = counted
        self._bases: dict[Value, Value] = {}
        #: What is borrowed from an object, and so cannot take over that object's reference.
        self._contents: set[Value] = set()
        #: For a block and an array, the last operation of the block that uses it or holds a use.
        self._last_use: dict[tuple[Block, Value], Operation] = {}
        self._used_inside: set[tuple[Operation, Value]] = set()
        self._pending: list[tuple[Block, list[Value], _Owners]] = []
        for op in self._entry.walk():
            self._record_uses(op)

    def run(self, outer: _Owners) -> None:
        self._pending.append((self._entry, [], outer))
        while self._pending:
            self._count_block(*self._pending.pop())

    def _base(self, array: Value) -> Value:
        """The owner or parameter that keeps `array` alive."""
        return self._bases.get(array, array)

    def _record_uses(self, op: Operation) -> None:
        if isinstance(op, View):
            self._bases[op.result] = self._base(op.base)
            self._contents.update(op.results if op.base in self._contents else ())
        elif not isinstance(op, memref.DimOp):
            for array in op.operands:
                if array in self._counted:
                    self._record_use(op, self._base(array))
        if isinstance(op, heap.GetOp) and op.result in self._counted and self._stays_put(op):
            self._bases[op.result] = self._base(op.object)
            self._contents.add(op.result)

    def _stays_put(self, get: heap.GetOp) -> bool:
        """Whether nothing writes to the field while its value, or a part of that, is in use."""

        def parts(value: Value) -> list[Value]:
            readers = (user for user in value.users if isinstance(user, View | heap.GetOp))
            return managed_in(reader.result for reader in readers)

        users = {user for part in post_order([get.result], parts) for user in part.users}
        awaited = {
            op for user in users for op in (user, *user.ancestors()) if op.parent is get.block
        }
        effects, op = self._context.analysis(EffectAnalysis), get.next
        field = effects.aliases.memory(get.field)
        while awaited and op is not None:
            if effects.of(op).writes.meets(field):
                return False
            awaited.discard(op)
            op = op.next
        return True

    def _record_use(self, op: Operation, base: Value) -> None:
        self._last_use[op.block, base] = op
        for outer in op.ancestors():
            if op.block is base.block or (outer, base) in self._used_inside:
                return
            self._used_inside.add((outer, base))
            self._last_use[outer.block, base] = op = outer

    def _count_block(self, block: Block, given: list[Value], outer: _Owners) -> None:
        """Insert the retains and releases of one block.

        `given` are the owners from outside that it must release or hand on; `outer` the rest.
        """
        dying: dict[Operation | None, list[Value]] = defaultdict(list)
        arguments = [] if block is self._entry else block.arguments
        for owner in (*given, *arguments):
            if owner in self._counted:
                dying[self._last_use.get((block, owner))].append(owner)
        ops = list(block)
        _insert_each(Builder.before(ops[0]), lw.ReleaseOp, dying[None])
        held = dict.fromkeys(owner for op, owners in dying.items() if op for owner in owners)
        for op in ops:
            made = [v for v in op.results if v in self._counted and v not in self._bases]
            for owner in made:
                dying[self._last_use.get((block, owner), op)].append(owner)
            ending = dying.get(op, [])
            self._count_operation(op, ending[:], None if outer is None else [*outer, *held])
            held |= dict.fromkeys(made)
            for owner in ending:
                del held[owner]

    def _count_operation(self, op: Operation, dying: list[Value], held: _Owners) -> None:
        """Insert the retains and releases around one operation.

        `dying` are the owners that nothing needs after `op`, of those `held` before it.
        """
        ending, is_fork = dying[:], scf.THREADS in op.attributes
        if held and (is_fork or not op.regions) and not isinstance(op, errors.InvokeOp):
            summary = self._context.analysis(EffectAnalysis).of(op)
            if summary.raises or summary.allocates:
                Builder.before(op).insert(errors.UnwindOp(held))
        for array in self._handed_over(op):
            base = self._base(array)
            is_whole = array not in self._contents
            if is_whole and base in dying and (op, base) not in self._used_inside:
                dying.remove(base)
            else:
                _insert_each(Builder.before(op), lw.RetainOp, [array])
        if isinstance(op, lw.ExtendOp) and op.operands[0] in dying:
            dying.remove(op.operands[0])
            op.attributes["consumes"] = UNIT
        given: list[Value] = []
        is_choice = isinstance(op, scf.Choice) and all(region.blocks for region in op.regions)
        if dying and is_choice and not op.is_inside(lw.AttemptOp):
            given = [owner for owner in dying if owner.owner is not op]
            dying = [owner for owner in dying if owner.owner is op]
        if op.regions:
            kept = held and [owner for owner in held if owner in dying or owner not in ending]
            self._pending.extend(
                (block, given, None if is_fork else kept) for block in blocks_of(op)
            )
        shared = op.results if isinstance(op, arith.SelectOp | heap.GetOp) else []
        shared = [value for value in shared if value in self._counted and value not in self._bases]
        if shared or dying:
            after = Builder.before(op) if op.IS_TERMINATOR else Builder.after(op)
            _insert_each(after, lw.RetainOp, shared)
            _insert_each(after, lw.ReleaseOp, dying)

    def _handed_over(self, op: Operation) -> list[Value]:
        if isinstance(op, ControlFlow | Return):
            return [array for array in op.operands if array in self._counted]
        return []


def _insert_each(builder: Builder, kind: type[Operation], arrays: list[Value]) -> None:
    for array in arrays:
        builder.insert(kind([array]))
