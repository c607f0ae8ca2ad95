"""Preaccumulation: a recurrence on a few numbers carries its tangents along, and needs no tape."""

from __future__ import annotations

from loopwright.analysis.reductions import reduction_of
from loopwright.autodiff.activity import Activity
from loopwright.autodiff.library import Library
from loopwright.autodiff.structure import free_values
from loopwright.autodiff.tangents import Tangents
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import scf
from loopwright.ir.interfaces import Call
from loopwright.ir.types import is_managed

#: (result, input, the derivative of the one by the other).
Summary = list[tuple[Value, Value, Value]]

#: Each input costs about as much again as the loop.
_MOST_INPUTS = 4


def can_summarise(loop: Operation, activity: Activity) -> bool:
    if not isinstance(loop, scf.ForOp | scf.WhileOp) or not activity.has_work(loop):
        return False
    if isinstance(loop, scf.ForOp) and all(
        reduction_of(loop, at, True) for at, each in enumerate(loop.results) if each in activity
    ):
        return False
    for op in filter(activity.has_work, loop.walk()):
        values = (*op.operands, *op.results)
        if isinstance(op, Call) or any(is_managed(x.type) and x in activity for x in values):
            return False
    return len(_inputs(loop, activity)) <= _MOST_INPUTS


def _inputs(loop: Operation, activity: Activity) -> list[Value]:
    return [each for each in free_values([loop]) if each in activity]


def summarise(loop: Operation, activity: Activity, library: Library) -> Summary:
    summary, results = [], [each for each in loop.results if each in activity]
    for source in _inputs(loop, activity):
        tangents = Tangents(activity, library, numbers=True)
        tangents.of[source] = Builder.before(loop).constant(1, source.type)
        tangents.operation(loop)
        summary += [(result, source, tangents.of[result]) for result in results]
    return summary
