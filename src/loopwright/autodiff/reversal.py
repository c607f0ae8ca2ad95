"""Reverse mode for a function and its callees. Each becomes two functions.

The first does the work, and returns a *tape* as its last result: an object with all that the second
needs. The second takes that and the adjoints of the results, and gives those of the parameters.
Where both are inlined side by side, `objects` dissolves the tape.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from loopwright.analysis.aliases import arrays_in
from loopwright.autodiff import remarks
from loopwright.autodiff.activity import Activity
from loopwright.autodiff.adjoints import Adjoints, Sweep, reverse_symbol
from loopwright.autodiff.checkpoints import Checkpoints, Plan
from loopwright.autodiff.library import Library
from loopwright.autodiff.overwrites import Overwrites
from loopwright.autodiff.preparing import give_own_bounds
from loopwright.autodiff.reordering import Reordering, inner_loops, run_backward
from loopwright.autodiff.residuals import Node, Residuals, snapshot_of
from loopwright.autodiff.structure import (
    append,
    free_values,
    is_accessed,
    is_arbitrary,
    ops_between,
    or_zero,
    retype,
)
from loopwright.autodiff.summaries import Summary
from loopwright.autodiff.tapes import Tapes
from loopwright.ir.attributes import UNIT, Attribute
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Operation, Value
from loopwright.ir.dialects import arith, c_loops, derivatives, func, heap, lw, memref, scf
from loopwright.ir.interfaces import Access
from loopwright.ir.patterns import origin_of
from loopwright.ir.types import REF, FloatType, MemRefType, is_managed
from loopwright.polyhedral.conflicts import is_arithmetic, loops_around
from loopwright.transforms.memory.small_arrays import small_shape
from loopwright.transforms.rewriting import with_views

#: Tapes with this many numbers for each element of the data are not worth checkpoints.
_FEW_TAPES = 4
_REPEATABLE = (Access, lw.EmptyOp, lw.CheckOp, lw.CheckedOp, arith.BinaryOp, c_loops.CLoopOp)

#: Given a builder, the adjoints and the sweep, it builds one end of a reverse function.
End = Callable[[Builder, Adjoints, Sweep], Sequence[Value] | None]


class Reversal:
    """Builds the reverse function of one function, whose shadows exist already."""

    def __init__(
        self,
        function: func.FuncOp,
        activity: Activity,
        library: Library,
        overwrites: Overwrites,
        shadows: dict[Value, Value],
        summaries: dict[Operation, Summary],
    ) -> None:
        self._function, self._library, self._overwrites = function, library, overwrites
        self._activity, self._shadows = activity, shadows
        self._primals = {shadow: primal for primal, shadow in shadows.items()}
        self._sweep = Sweep(activity, library, overwrites, shadows, summaries)
        self._late = self._late_shadows()
        self.reverse = func.FuncOp.define(
            reverse_symbol(function.symbol), [REF], location=function.location
        )
        self.reverse.attributes[lw.LIBRARY] = UNIT

    def _late_shadows(self) -> set[Value]:
        """The shadows that the forward code never uses, so the reverse sweep can make them."""

        made = (op.result for op in self._function.walk() if derivatives.ZEROED in op.attributes)
        return {view for array in made if not is_accessed(array) for view in with_views(array)}

    def is_late(self, shadow: Value) -> bool:
        return shadow in self._late

    def run(self, begin: End, finish: End) -> None:
        entry, block, sweep = self._function.entry, self.reverse.entry, self._sweep
        for loop in inner_loops(entry):
            give_own_bounds(loop)
        b, adjoints = Builder(block, location=self._function.location), Adjoints()
        b.constant(0)
        begin(b, adjoints, sweep)
        sweep.block(entry, b, adjoints)
        b.location = self._function.location
        b.insert(func.ReturnOp(finish(b, adjoints, sweep) or ()))
        residuals = Residuals(
            self._library, sweep.mirror.originals, entry, self._inputs, self.is_late
        )
        residuals.provide(block)
        remarks.on_residuals(self._library.context, residuals)
        self._rearrange(residuals)
        for loop in sweep.mirror.backward:
            run_backward(loop)
        self._hand_over()
        self._function.block.insert(self.reverse)

    def _inputs(self, value: Value) -> Sequence[Node] | None:
        op = value.op
        if isinstance(op, memref.LoadOp):
            return self._of_load(op)
        if isinstance(op, heap.GetOp):
            return op.operands if self._overwrites.is_constant_field(op) else None
        can_repeat = is_arithmetic(op) or isinstance(op, arith.BinaryOp) or value in self._late
        return op.operands if op and can_repeat else None

    def _of_load(self, load: memref.LoadOp) -> Sequence[Node] | None:
        array, overwrites = load.array, self._overwrites
        stays = memref.VOLATILE not in load.attributes and overwrites.stays(load, array)
        origin = origin_of(array)
        if stays and not (isinstance(origin.op, lw.EmptyOp) and loops_around(origin.op)):
            return load.operands
        steady = (
            x
            for x in loops_around(load)
            if not x.defines(array) and not overwrites.is_written_in(x, array)
        )
        if (nest := next(steady, None)) and (snapshot := snapshot_of(load, nest)):
            return [snapshot, *load.indices]
        return load.operands if stays else None

    def _rearrange(self, residuals: Residuals) -> None:
        def primal_of(array: Value) -> Value | None:
            return self._primals.get(residuals.origins.get(array, array))

        mirror = self._sweep.mirror
        reordering = Reordering(self._library, mirror, self._activity.sharing, primal_of)
        plans = []
        for twin in inner_loops(self.reverse.entry):
            original = mirror.originals.get(twin.body)
            previous, following = twin.previous, twin.next
            if original:
                reordering.run(twin)
            loop = original.parent_op if original else None
            if isinstance(loop, scf.ForOp) and self._needs_checkpoints(loop, residuals.tapes):
                group = ops_between(previous.next if previous else twin.block.first, following)
                plans.append(self._plan(loop, twin, group, residuals.tapes))
        # Only now, since a loop that has been moved out hides its writes from the other plans.
        for plan in plans:
            mirror.backward[segments := Checkpoints(plan, self._library).run()] = None
            remarks.on_checkpoints(self._library.context, plan.loop)
            residuals.provide([segments])

    def _needs_checkpoints(self, loop: scf.ForOp, tapes: Tapes) -> bool:
        """Whether the loop can be run again, and its tapes outgrow its state and its data."""
        allocations = [op for op, _ in tapes.allocations.get(loop, ())]
        if not allocations or arith.integer_of(loop.step) != 1 or loop.attributes:
            return False
        own = [op for op in loop.walk() if self._overwrites.knows(op)]
        if not all(map(self._is_repeatable, own)):
            return False
        if not all(self._can_restore(array, loop) for array in self._state(loop)):
            return False
        if self._library.context.options.stress or not all(
            isinstance(x, lw.EmptyOp) for x in allocations
        ):
            return True
        rank = max(len(op.operands) - 1 for op in allocations)
        count = sum(arith.integer_of(op.operands[0]) or 0 for op in allocations)
        counter = loop.induction_variable
        data = [op.array for op in own if isinstance(op, Access) and counter in op.indices]
        large = [*self._state(loop), *(data if count <= _FEW_TAPES else ())]
        return all(memref.type_of(x).rank < rank for x in large if not small_shape(x))

    def _is_repeatable(self, op: Operation) -> bool:
        if isinstance(op, lw.CalloutOp):
            is_plain = all(each.type != REF for each in op.operands)
            is_harmless = lw.OBSERVES in op.attributes and not is_arbitrary(op)
            return is_harmless or ("fresh" in op.attributes and is_plain)
        if isinstance(op, heap.GetOp):
            return self._overwrites.is_constant_field(op) and not is_managed(op.result.type)
        return isinstance(op, _REPEATABLE) or op.effects() is PURE

    def _can_restore(self, array: Value, loop: scf.ForOp) -> bool:
        """Whether a checkpoint brings back what it held. None writes through a read-only view."""
        if not any(
            "read_only" in op.attributes for op in self._activity.sharing.views_behind(array)
        ):
            return True
        origin = origin_of(array)
        is_saved = origin is not array and origin in self._state(loop)
        return is_saved and self._can_restore(origin, loop)

    def _state(self, loop: scf.ForOp) -> list[Value]:
        overwrites = self._overwrites
        arrays = arrays_in([*free_values(loop.body), *loop.carried])
        primals = (x for x in dict.fromkeys(arrays) if overwrites.sharing.knows(x))
        return [x for x in primals if overwrites.changes_from(loop, x)]

    def _plan(self, loop: scf.ForOp, twin: scf.ForOp, group: list[Operation], tapes: Tapes) -> Plan:
        def is_made_inside(array: Value) -> bool:
            primal, sharing = self._primals.get(array, array), self._activity.sharing
            return not sharing.knows(primal) or any(map(loop.defines, sharing.roots(primal)))

        shadows = [(at, x) for at, x in enumerate(loop.carried) if x in self._primals]
        renewed = [at for at, x in shadows if isinstance(x.type, MemRefType) and is_made_inside(x)]
        held = [
            x for x in tapes.kept if is_managed(x.type) and loop.defines(x) and is_made_inside(x)
        ]
        return Plan(
            loop, twin, group, self._state(loop), renewed, tapes.allocations[loop], len(held)
        )

    def _hand_over(self) -> None:
        """Put into the tape what the reverse function uses of the forward one."""
        block, end = self.reverse.entry, self._function.entry.terminator
        assert block.first is not None
        forward, back = Builder.before(end), Builder.before(block.first)
        kind = self._library.fresh()
        used = [each for each in free_values(block) if each.owner is not block]
        passed = [x for x in used if not isinstance(x.op, arith.ConstantOp | lw.UndefinedOp)]
        types = tuple(each.type for each in passed)
        tape = forward.value("lw.new", (), REF, {"kind": kind, "record": types, "tables": ()})
        values: dict[Value, Value] = {}
        for value, offset in zip(passed, heap.slot_offsets(types), strict=False):
            place: dict[str, Attribute] = {"field": f"tape{kind}", "tables": 0, "offset": offset}
            forward.insert(heap.SetOp((tape, value), (), place))
            values[value] = back.value("lw.get", block.arguments[:1], value.type, place)
        for value in used:
            if value.op and value not in values:
                back.insert(value.op.clone(values))
        for op in block.walk():
            op.set_operands([values.get(each, each) for each in op.operands])
        append(end, tape)
        retype(self._function)
        retype(self.reverse)


def reverse_helper(reversal: Reversal, function: func.FuncOp, activity: Activity) -> None:
    parameters, results = activity.signature(function)
    sides = (function.parameters, parameters), (function.entry.terminator.operands, results)
    inputs, outputs = (
        [values[at] for at in positions if isinstance(values[at].type, FloatType)]
        for values, positions in sides
    )

    def begin(b: Builder, adjoints: Adjoints, sweep: Sweep) -> None:
        for output in outputs:
            sweep.add(b, adjoints, output, b.block.add_argument(output.type))

    reversal.run(begin, lambda b, adjoints, _: [or_zero(b, adjoints, each) for each in inputs])
