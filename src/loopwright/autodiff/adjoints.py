"""The reverse sweep: each block gets a twin that runs its operations' transposes, last first.

The twins refer to forward values as if all were still in scope. `residuals.py` then makes that so.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from loopwright.autodiff.activity import Activity
from loopwright.autodiff.array_rules import CLoop, is_linear_callout, transpose_callout
from loopwright.autodiff.library import Library
from loopwright.autodiff.overwrites import Overwrites
from loopwright.autodiff.slopes import negated, no_rule, outer_slopes, slopes, times
from loopwright.autodiff.structure import (
    accumulate,
    append,
    clear_at_once,
    copy,
    free_values,
    like,
    or_zero,
)
from loopwright.autodiff.summaries import Summary
from loopwright.ir.attributes import SymbolRef
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import c_loops, errors, func, heap, lw, memref, scf
from loopwright.ir.interfaces import Call
from loopwright.ir.types import I1, REF, is_managed
from loopwright.transforms.rewriting import slot_value

_FAILED = "what a `try` did before it failed cannot be reversed: test for the error beforehand"
#: The adjoints of numbers. One that is missing is zero.
Adjoints = dict[Value, Value]


@dataclass
class Mirror:
    """How the reverse sweep corresponds to the forward code.

    `originals` gives each twin block's original. A twin loop counts upward as its original does;
    those in `backward` have yet to be reversed.
    """

    originals: dict[Block, Block] = field(default_factory=dict)
    backward: dict[scf.ForOp, None] = field(default_factory=dict)


def reverse_symbol(symbol: str) -> str:
    return f"{symbol}.reverse"


class Sweep:
    """Builds the reverse sweep of one function."""

    def __init__(
        self,
        activity: Activity,
        library: Library,
        overwrites: Overwrites,
        shadows: Mapping[Value, Value],
        summaries: Mapping[Operation, Summary],
    ) -> None:
        self._activity, self._library, self._overwrites = activity, library, overwrites
        self._shadows, self._summaries = shadows, summaries
        self.mirror = Mirror()

    def block(self, block: Block, b: Builder, adjoints: Adjoints) -> None:
        self.mirror.originals[b.block] = block
        for op in reversed([*filter(self._activity.has_work, block.without_terminator())]):
            b.location = op.location
            self._operation(op, b, adjoints)

    def add(self, b: Builder, adjoints: Adjoints, value: Value, term: Value | None) -> None:
        if term is not None and self._is_number(value):
            term = b.convert(term, value.type)
            adjoints[value] = b.binary("addf", adjoints[value], term) if value in adjoints else term

    def discard(self, b: Builder, constants: Sequence[Value]) -> None:
        """Clear the adjoints of arrays whose first contents do not vary, for the next sweep."""
        for array in () if self._overwrites.is_swept_once else constants:
            if array in self._shadows and self._overwrites.is_written(array):
                clear_at_once(b, self._shadows[array])

    def _is_number(self, value: Value) -> bool:
        return value in self._activity and not is_managed(value.type)

    def _operation(self, op: Operation, b: Builder, adjoints: Adjoints) -> None:
        if op in self._summaries:
            for result, source, slope in self._summaries[op]:
                if result in adjoints:
                    self.add(b, adjoints, source, times(slope)(b, adjoints[result]))
        elif isinstance(op, scf.IfOp):
            self._branch(op, b, adjoints)
        elif isinstance(op, scf.ForOp | scf.WhileOp):
            self._loop(op, b, adjoints)
        elif isinstance(op, Call):
            self._call(op, b, adjoints)
        elif isinstance(op, memref.StoreOp):
            self._store(op, b, adjoints)
        elif isinstance(op, lw.ClearOp):
            b.insert(op.clone({op.operands[0]: self._shadows[op.operands[0]]}))
        elif isinstance(op, heap.SlotOp):
            self._slot(op, b, adjoints)
        elif self._activity.needs_rule(op):
            self._transpose(op, b, adjoints)
        elif isinstance(op, lw.CalloutOp):
            self.discard(b, op.results)
        for result in op.results:
            adjoints.pop(result, None)

    def _transpose(self, op: Operation, b: Builder, adjoints: Adjoints) -> None:
        if isinstance(op, c_loops.ArrayLoopOp):
            loop = CLoop.of(op)
            primals = [self._kept(op, each, each in loop.results) for each in op.arrays]
            loop.apply(b, self._library, primals, self._shadows.get, True)
        elif is_linear_callout(op, self._library):
            source, result = self._shadows[op.operands[0]], self._shadows[op.result]
            transpose_callout(b, op, self._library, source, result)
        elif isinstance(op, lw.CalloutOp):
            no_rule(op)
        elif not any(each in adjoints for each in op.results):
            return
        elif isinstance(op, memref.LoadOp):
            accumulate(b, adjoints[op.result], self._shadows[op.array], op.indices)
        else:
            is_outer = self._activity.is_for_outer_request(op)
            for at in self._activity.terms(op):
                if (operand := op.operands[at]) not in self._activity:
                    continue
                found = outer_slopes(op, at, True) if is_outer else slopes(op, at, self._library)
                for result, slope in found:
                    if result in adjoints:
                        self.add(b, adjoints, operand, slope(b, adjoints[result]))

    def _kept(self, op: Operation, array: Value, is_result: bool) -> Value:
        """The array as `op` saw it or left it."""
        if self._overwrites.stays(op, array) and not isinstance(op, c_loops.SortOp):
            return array
        b = Builder.after(op) if is_result else Builder.before(op)
        return copy(b, array, like(b, array), is_cold=True)

    def _store(self, op: memref.StoreOp, b: Builder, adjoints: Adjoints) -> None:
        """Transpose a store: pass the element's adjoint to the stored value, and clear it.

        After `a[i] += x`, the old element has the adjoint of the new one, so that stays.
        """
        shadow, (term, sign) = self._shadows[op.array], self._update(op)
        if self._is_number(term):
            adjoint = b.load(shadow, op.indices)
            self.add(b, adjoints, term, adjoint if sign > 0 else negated(b, adjoint))
        if term is op.value and not self._overwrites.is_first(op):
            b.store(b.constant(0, term.type), shadow, op.indices)

    def _update(self, store: memref.StoreOp) -> tuple[Value, int]:
        """The term that a store adds to its element, and its sign; or else the stored value."""
        op = store.value.op
        for at in {"arith.addf": (0, 1), "arith.subf": (0,)}.get(op.name, ()) if op else ():
            assert op is not None
            load = op.operands[at].op
            if (
                isinstance(load, memref.LoadOp)
                and (load.operands, load.parent) == (store.operands[1:], store.parent)
                and self._overwrites.is_undisturbed(load, store)
            ):
                return op.operands[1 - at], 1 if op.name == "arith.addf" else -1
        return store.value, 1

    def _slot(self, op: heap.SlotOp, b: Builder, adjoints: Adjoints) -> None:
        held = slot_value(op)
        if is_managed(held.type) or not self._activity.holds_active(op):
            return
        place = [self._shadows[op.object], *filter(None, [op.position])]
        attributes = {k: v for k, v in op.attributes.items() if k != heap.SPECULATIVE}

        def add() -> None:
            total = b.binary(
                "addf", b.value("lw.get", place, held.type, attributes), adjoints[held]
            )
            b.insert(heap.SetOp((*place, total), (), attributes))

        if isinstance(op, heap.SetOp):
            self.add(b, adjoints, held, b.value("lw.get", place, held.type, attributes))
            b.insert(heap.SetOp((*place, b.constant(0, held.type)), (), attributes))
        elif held in adjoints and heap.SPECULATIVE in op.attributes:
            b.if_(b.negate(b.value("lw.is", (place[0], b.value("lw.undefined", (), REF)), I1)), add)
        elif held in adjoints:
            add()

    def _branch(self, op: scf.IfOp, b: Builder, adjoints: Adjoints) -> None:
        twin, sides = b.if_(op.condition, lambda: None), []
        twin.attributes = {k: v for k, v in op.attributes.items() if k == scf.UNLIKELY}
        for region, own in zip(op.regions, twin.regions, strict=True):
            sides.append(inner := dict(adjoints))
            with b.inside(own.entry):
                for result, value in zip(op.results, region.entry.terminator.operands, strict=True):
                    self.add(b, inner, value, inner.pop(result, None))
                self.block(region.entry, b, inner)
        for value in sides[0] | sides[1]:
            first, second = (side.get(value) for side in sides)
            if first is not None and first is second:
                adjoints[value] = first
                continue
            for own, adjoint in zip(twin.regions, (first, second), strict=True):
                end = own.entry.terminator
                append(end, adjoint or Builder.before(end).constant(0, value.type))
            adjoints[value] = twin.add_result(value.type)

    def _loop(self, op: scf.ForOp | scf.WhileOp, b: Builder, adjoints: Adjoints) -> None:
        """Build the twin of a loop.

        It carries the adjoints of what each iteration hands on, and the sums for outer values.

        What is handed on at position `n` is the next iteration's `n`-th argument, if there is one.
        """
        is_counted = isinstance(op, scf.ForOp)
        body = op.regions[0].entry
        ends = body.terminator.operands[not is_counted :]
        arguments = dict(enumerate(body.arguments[is_counted:]))
        live = [
            at
            for at, result in enumerate(op.results)
            if self._is_number(result) or self._is_number(arguments.get(at, result))
        ]
        outer = [*filter(self._is_number, free_values(body))]
        outer = [each for each in outer if each.owner is not body]

        def iteration(_: Value, carried: list[Value]) -> list[Value]:
            inner = dict(zip(outer, carried[len(live) :], strict=True))
            for at, adjoint in zip(live, carried, strict=False):
                self.add(b, inner, ends[at], adjoint)
            self.block(body, b, inner)
            passed = [inner.get(arguments[at]) if at in arguments else None for at in live]
            found = zip([*passed, *map(inner.get, outer)], carried, strict=True)
            return [adjoint or b.constant(0, model.type) for adjoint, model in found]

        starts = [*(op.results[at] for at in live), *outer]
        inits = [or_zero(b, adjoints, each) for each in starts]
        lower, upper, step = op.operands[:3] if is_counted else (0, op.results[0], 1)
        twin = b.for_(lower, upper, iteration, inits, step)
        twin.location, twin.induction_variable.name = op.location, body.arguments[0].name
        twin.attributes = {
            k: v for k, v in op.attributes.items() if k in (scf.PLAIN, scf.UNGUARDED)
        }
        self.mirror.backward[twin] = None
        results = _drop_unchanged_carried(twin)
        b.location = op.location
        adjoints.update(zip(outer, results[len(live) :], strict=True))
        for at, adjoint in zip(live, results, strict=False):
            if at in arguments:
                self.add(b, adjoints, op.operands[3 * is_counted + at], adjoint)

    def _call(self, op: Call, b: Builder, adjoints: Adjoints) -> None:
        """Call the callee's reverse function on its tape, which is the call's last result."""
        parameters, results = self._activity.signature(op)
        if not (parameters or results):
            return
        targets = [op.operands[at] for at in parameters if not is_managed(op.operands[at].type)]
        numbers = [op.results[at] for at in results if not is_managed(op.results[at].type)]
        seeds = [or_zero(b, adjoints, each) for each in numbers]
        callee = {"callee": SymbolRef(reverse_symbol(str(op.callee)))}

        def call() -> Sequence[Value]:
            types = [each.type for each in targets]
            return b.insert(func.CallOp([op.results[-1], *seeds], types, callee)).results

        if isinstance(op, errors.InvokeOp):
            failed = Builder.after(op).value("lw.failed", (), I1)
            if self._may_change(op):
                b.check(b.negate(failed), "NotImplementedError", _FAILED)
            found = b.if_(failed, lambda: [b.constant(0, x.type) for x in targets], call).results
        else:
            found = [*call()]
        for target, adjoint in zip(targets, found, strict=True):
            self.add(b, adjoints, target, adjoint)

    def _may_change(self, op: errors.InvokeOp) -> bool:
        given = [each for each in op.operands if is_managed(each.type) and each in self._activity]
        return any(x.type == REF or self._overwrites.is_written_in(op, x) for x in given)


def _drop_unchanged_carried(loop: scf.ForOp) -> list[Value]:
    """Remove the carried values that never change. Returns what stands for each old result."""
    results, same = list(loop.results), []
    for at, carried in enumerate(loop.carried):
        if loop.yielded[at] is carried:
            results[at] = loop.inits[at]
            carried.replace_uses(loop.inits[at])
            same.append(at)
    loop.body.terminator.set_operands([v for at, v in enumerate(loop.yielded) if at not in same])
    loop.erase_operands([3 + at for at in same])
    loop.body.erase_arguments([1 + at for at in same])
    loop.erase_results(same)
    return results
