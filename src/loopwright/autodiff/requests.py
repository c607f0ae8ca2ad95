"""Builds the functions that answer one request, from private copies of its function and callees."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from loopwright import source
from loopwright.analysis.aliases import arrays_in
from loopwright.autodiff import remarks
from loopwright.autodiff.activity import Activity
from loopwright.autodiff.adjoints import Adjoints, Sweep
from loopwright.autodiff.library import Library
from loopwright.autodiff.overwrites import Overwrites
from loopwright.autodiff.preparing import (
    add_else,
    counted,
    forbid_copy,
    is_overlapping_copy,
    sink_scratch,
    smooth_square,
)
from loopwright.autodiff.reversal import Reversal, reverse_helper
from loopwright.autodiff.structure import add_to, append, clear_at_once, copy, like, or_zero, retype
from loopwright.autodiff.summaries import Summary, can_summarise, summarise
from loopwright.autodiff.tangents import Tangents
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import derivatives, func, heap, lw, memref, scf
from loopwright.ir.dialects.derivatives import RequestOp
from loopwright.ir.interfaces import Call, View
from loopwright.ir.types import I1, REF, Type, is_managed
from loopwright.transforms.rewriting import after_definition

_OVERLAP = (
    "an array that the function changes overlaps itself or another of its arrays, so the "
    "derivative is not defined: pass a copy"
)
_SAME = "a list or an object that the function changes is given to it twice: pass a copy"


class Derivation:
    def __init__(self, request: RequestOp, family: Sequence[func.FuncOp], library: Library) -> None:
        """`family` is the request's function, and then all that it calls."""
        self._request, self._library = request, library
        self._functions = library.add_copies(family)
        self._root, *self._helpers = self._functions.values()
        self._inputs = self._root.parameters[: request.number("inputs")]
        for op in [op for function in self._functions.values() for op in function.walk()]:
            add_else(op)
            smooth_square(op)

    @property
    def _outputs(self) -> Sequence[Value]:
        return self._root.entry.terminator.operands[: self._request.number("outputs")]

    def _analyse(self) -> Activity:
        ends, level = (self._inputs, self._outputs), self._request.number("level")
        activity = Activity(self._functions, ends, level, self._library)
        ops = filter(activity.needs_rule, activity.sharing.ops)
        copies = [*filter(is_overlapping_copy, ops)]
        for op in copies:
            forbid_copy(op)
        return self._analyse() if copies else activity

    def _start(self) -> Builder:
        """A builder at the root's entry, located at the first line of the user's that runs."""
        places = (op.location for op in self._root.walk())
        own = (each for each in places if each.line and not source.is_ours(each.file))
        return Builder(self._root.entry, self._root.entry.first, next(own, self._root.location))

    def _shadows(self, activity: Activity, overwrites: Overwrites, *, numbers: bool) -> Tangents:
        """A new `Tangents`, with zeroed shadows for the root's active array parameters."""
        remarks.on_activity(self._library.context, activity)
        tangents, b = Tangents(activity, self._library, numbers=numbers), self._start()
        self._check_overlaps(b, overwrites)
        self._check_identities(b, activity)
        for parameter in self._root.parameters:
            if is_managed(parameter.type) and parameter in activity:
                blamed = next(iter(parameter.users), self._root)
                tangents.of[parameter] = tangents.zeros(b, blamed, parameter)
        return tangents

    def _check_overlaps(self, b: Builder, overwrites: Overwrites) -> None:
        """Insert run-time checks that nothing which is written has an alias.

        All else relies on each of the root's arrays being changed through itself alone.
        """
        sharing = overwrites.sharing
        used = (
            x
            for x in self._root.parameters
            if not all(isinstance(op, memref.DimOp) for op in x.users)
        )
        arrays = arrays_in(used)
        written = [each for each in arrays if overwrites.is_written(each)]
        pairs = [
            pair for pair in itertools.combinations(arrays, 2) if any(x in written for x in pair)
        ]
        _require_no_overlap(b, [*pairs, *((each,) for each in written)])
        reads = [op for op in sharing.from_outside() if arrays_in(op.results)]
        rivals = {op: arrays if overwrites.is_written(op.result) else written for op in reads}
        is_in_helper = any(rivals[op] and not self._root.defines(op.result) for op in reads)
        passed = self._pass_down(arrays) if is_in_helper else {}
        for op, others in rivals.items():
            own = (passed.get((op.enclosing(func.FuncOp), each), each) for each in others)
            _require_no_overlap(Builder.after(op), [(op.result, each) for each in own])

    def _check_identities(self, b: Builder, activity: Activity) -> None:
        """Insert run-time checks that an object which is given a varying value has no other name.

        An array or an object that is stored counts as such a value.
        """
        sharing = activity.sharing
        stores = (op for op in sharing.slot_ops if isinstance(op, heap.SetOp))
        changes = {
            (sharing.of(op.object), op.field)
            for op in stores
            if is_managed(op.value.type) or activity.varies(op.value)
        }
        accesses = {(sharing.of(op.object), op.field) for op in sharing.slot_ops}

        def are_rivals(*pair: Value) -> bool:
            classes = set(map(sharing.of, pair))
            fields = (field for holder, field in changes if holder in classes)
            return len(classes) == 2 and any({(x, f) for x in classes} <= accesses for f in fields)

        objects = [each for each in self._root.parameters if each.type == REF]
        for pair in itertools.combinations(objects, 2):
            if are_rivals(*pair):
                _require_distinct(b, *pair)
        reads = (op for op in sharing.from_outside() if op.result.type == REF)
        rivals = [(op, each) for op in reads for each in objects if are_rivals(op.result, each)]
        is_in_helper = any(not self._root.defines(op.result) for op, _ in rivals)
        passed = self._pass_down(objects) if is_in_helper else {}
        for op, each in rivals:
            own = passed.get((op.enclosing(func.FuncOp), each), each)
            _require_distinct(Builder.after(op), op.result, own)

    def _pass_down(self, values: Sequence[Value]) -> dict[tuple[Operation | None, Value], Value]:
        """Pass these parameters of the root to every helper. Returns each helper's parameters."""
        passed: dict[tuple[Operation | None, Value], Value] = {}
        for helper in self._helpers:
            passed |= {(helper, each): helper.entry.add_argument(each.type) for each in values}
            retype(helper)
        for function in self._functions.values():
            for call in (op for op in function.walk() if isinstance(op, Call)):
                append(call, *(passed.get((function, each), each) for each in values))
        return passed

    def forward_mode(self, directions: Sequence[Type]) -> func.FuncOp:
        activity, root = self._analyse(), self._root
        first = root.entry.first
        tangents = self._shadows(activity, Overwrites(activity), numbers=True)
        b = Builder(root.entry, first, root.location)
        for value, type_ in zip(self._inputs, directions, strict=True):
            direction = root.entry.add_argument(type_)
            if not is_managed(type_):
                tangents.of[value] = direction
                continue
            _require_same_shape(b, direction, value, "tangent")
            if value in activity:
                copy(b, direction, tangents.of[value])
        for helper in self._helpers:
            tangents.helper(helper)
        tangents.block(root.entry)
        b = Builder.before(end := root.entry.terminator)
        changes = (
            like(b, each, zeroed=True)
            if is_managed(each.type) and each not in activity
            else tangents.or_zero(b, each)
            for each in self._outputs
        )
        append(end, *changes)
        retype(root)
        self._finish([*self._functions.values()])
        return root

    def reverse_mode(
        self, seeds: Sequence[Type], is_swept_once: bool
    ) -> tuple[func.FuncOp, func.FuncOp]:
        activity, root = self._prepare(), self._root
        end = root.entry.terminator
        is_kept = "kept" in self._request.attributes
        outside = (
            *root.parameters,
            *end.operands,
            *(op.result for op in activity.sharing.slot_ops if op.results),
        )
        exposed = [each for each in outside if is_managed(each.type) and is_kept]
        overwrites = Overwrites(activity, exposed, is_swept_once)
        summaries = self._summaries(activity)
        tangents = self._shadows(activity, overwrites, numbers=False)
        _check_restrided(overwrites)
        helpers = [each for each in self._helpers if any(activity.signature(each))]
        for helper in self._helpers:
            tangents.helper(helper)
        tangents.block(root.entry)
        for op in activity.sharing.ops:
            if isinstance(op, Call) and any(activity.signature(op)):
                op.add_result(REF)
        reversals = [
            Reversal(each, activity, self._library, overwrites, tangents.of, summaries)
            for each in (root, *helpers)
        ]
        for reversal, helper in zip(reversals[1:], helpers, strict=True):
            reverse_helper(reversal, helper, activity)
        self._reverse_root(reversals[0], tangents.of, seeds)
        self._finish([*self._functions.values(), *(each.reverse for each in reversals)])
        return root, reversals[0].reverse

    def _prepare(self) -> Activity:
        for function in self._functions.values():
            sink_scratch(function)
        activity = self._analyse()
        loops = [op for op in self._unsummarised(activity) if isinstance(op, scf.WhileOp)]
        for loop in loops:
            counted(loop)
        return self._analyse() if loops else activity

    def _unsummarised(self, activity: Activity) -> list[Operation]:
        """The active operations outside summarised loops. Those loops go into `_summarised`."""
        self._summarised: list[Operation] = []
        found, pending = [], [*self._functions.values()][::-1]
        while pending:
            op: Operation = pending.pop()
            if can_summarise(op, activity):
                self._summarised.append(op)
            elif activity.has_work(op):
                found.append(op)
                pending += op.children()  # type: ignore[arg-type]
        return found

    def _summaries(self, activity: Activity) -> dict[Operation, Summary]:
        for loop in self._summarised:
            remarks.on_summary(self._library.context, loop)
        return {loop: summarise(loop, activity, self._library) for loop in self._summarised}

    def _reverse_root(
        self, reversal: Reversal, shadows: dict[Value, Value], seeds: Sequence[Type]
    ) -> None:
        outputs = self._outputs

        def begin(b: Builder, adjoints: Adjoints, sweep: Sweep) -> None:
            for output, type_ in zip(outputs, seeds, strict=True):
                seed = b.block.add_argument(type_)
                if not is_managed(type_):
                    sweep.add(b, adjoints, output, seed)
                    continue
                _require_same_shape(b, seed, output, "cotangent")
                if output in shadows:
                    add_to(b, seed, shadows[output])

        def gradient(b: Builder, adjoints: Adjoints, value: Value) -> Value:
            if not is_managed(value.type):
                return or_zero(b, adjoints, value)
            if (shadow := shadows.get(value)) is None:
                return like(b, value, zeroed=True)
            if reversal.is_late(shadow) and shadow.op and shadow.op.name != "lw.restride":
                return shadow
            result = copy(b, shadow, like(b, value))
            clear_at_once(b, shadow)
            return result

        def finish(b: Builder, adjoints: Adjoints, sweep: Sweep) -> list[Value]:
            others = arrays_in(self._root.parameters[len(self._inputs) :])
            sweep.discard(b, [x for x in others if not reversal.is_late(shadows.get(x, x))])
            return [gradient(b, adjoints, each) for each in self._inputs]

        reversal.run(begin, finish)

    def _finish(self, functions: Sequence[func.FuncOp]) -> None:
        """Replace each `lw.derived` of this request's level by its value."""
        level = self._request.number("level")
        for op in [op for function in functions for op in function.walk()]:
            if isinstance(op, derivatives.DerivedOp) and op.attributes.get("level") == level:
                op.replace_with(op.operands[:1])


def _check_restrided(overwrites: Overwrites) -> None:
    """Insert run-time checks that no view with strides of its own is written where it overlaps.

    The reverse sweep takes different indices for different elements.
    """
    suspects: dict[Value, None] = {}
    for array in overwrites.written():
        while isinstance(array.op, View) and not isinstance(array.op, lw.RestrideOp):
            array = array.op.base
        if any(isinstance(op, lw.RestrideOp) for op in overwrites.sharing.views_behind(array)):
            suspects[array] = None
    for array in suspects:
        _require_no_overlap(after_definition(array), [(array,)])


def _require_no_overlap(b: Builder, groups: Sequence[Sequence[Value]]) -> None:
    for arrays in groups:
        overlaps = b.value("lw.overlap" if arrays[1:] else "lw.self_overlap", arrays, I1)
        b.check(b.negate(overlaps), "ValueError", _OVERLAP)


def _require_distinct(b: Builder, first: Value, second: Value) -> None:
    b.check(b.negate(b.value("lw.is", (first, second), I1)), "ValueError", _SAME)


def _require_same_shape(b: Builder, given: Value, model: Value, what: str) -> None:
    for size, wanted in zip(b.sizes(given), b.sizes(model), strict=True):
        message = f"a {what} has length {{}} along an axis where its value has {{}}"
        b.check(b.compare("eq", size, wanted), "ValueError", message, size, wanted)
