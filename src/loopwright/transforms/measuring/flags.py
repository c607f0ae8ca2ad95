"""Adds flags that tell which version of each loop ran, and whether on threads and in vectors.

before                          after
scf.for %i = %a to %b {         scf.if %b - %a >= 8 { lw.flag }
  body                          scf.for %i = %a to %b {
} {lw.lanes = 8}                  body
                                } {lw.lanes = 8}
"""

from __future__ import annotations

from collections.abc import Iterable

from loopwright.analysis.context import PassContext
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import lw, marks, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Loop
from loopwright.runtime.meters import Event, Meter
from loopwright.transforms.measuring.costs import sources_of


def place_flags(meter: Meter, module: ModuleOp, context: PassContext) -> None:
    def flag(event: Event, loops: Iterable[Operation]) -> marks.FlagOp:
        lines = {line for loop in loops for line in sources_of(loop)}
        return marks.FlagOp(attributes={"flag": meter.flag(event, lines)})

    ops = list(module.walk())
    for loop in (op for op in ops if isinstance(op, Loop)):
        for event, key in ((Event.OPTIMIZED, scf.SOURCES), (Event.AS_WRITTEN, scf.COLD)):
            if key in loop.attributes and not any(key in op.attributes for op in loop.ancestors()):
                Builder.before(loop).insert(flag(event, _loops_in(loop)))
        if isinstance(loop, scf.ForOp) and scf.THREADS in loop.attributes:
            taken = Builder.before(next(iter(loop.body))).insert(flag(Event.THREADS, [loop]))
            taken.attributes[marks.ON_WORKER] = UNIT
        if isinstance(loop, scf.ForOp) and isinstance(lanes := loop.attributes.get(scf.LANES), int):
            least = _fewest_iterations(loop, lanes)
            _flag_if_long(loop, loop.lower, loop.upper, least, flag(Event.VECTORS, [loop]))
    for failure in (op for op in ops if isinstance(op, lw.GuardFailedOp)):
        guarded = next(filter(None, map(_loops_in, failure.ancestors())), [])
        Builder.before(failure).insert(flag(Event.GUARD_FAILED, guarded))
    # Before `vectorize`, only the loops that skip idle iterations have lanes.
    for skip in (op.enclosing(scf.WhileOp) for op in ops if op.name == "lw.any_lane"):
        assert skip is not None and skip.next is not None
        _flag_if_long(skip.next, skip.operands[0], skip.result, 1, flag(Event.VECTORS, [skip]))


def _loops_in(op: Operation) -> list[Operation]:
    return [each for each in op.walk() if isinstance(each, Loop)]


def _fewest_iterations(loop: scf.ForOp, lanes: int) -> int:
    """The trip count from which the loop counts as having run in vectors.

    Masked lanes that hold loops of their own pay before they are full.
    """
    is_masked = loop.attributes.get(scf.LANE_SHAPE) != "scalar rest"
    return 2 if is_masked and len(_loops_in(loop)) > 1 else lanes


def _flag_if_long(place: Operation, start: Value, end: Value, least: int, flag: Operation) -> None:
    """Insert `flag` before `place`, to run only if `end - start` is at least `least`."""
    b = Builder.before(place)
    b.if_(b.compare("sge", b.sub(end, start), least), lambda: b.insert(flag).results)
