"""What `explain` says of a derivative."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from loopwright.analysis.context import PassContext
from loopwright.autodiff.activity import Activity
from loopwright.autodiff.checkpoints import BUDGET
from loopwright.autodiff.residuals import Residuals
from loopwright.ir.core import Location, Operation, Value
from loopwright.ir.dialects import arith, memref, scf
from loopwright.ir.types import FloatType, byte_size, is_managed
from loopwright.polyhedral.conflicts import Forms
from loopwright.transforms.rewriting import blocks_of, defining_op


def _place(value: Value) -> Location:
    op = defining_op(value)
    assert op is not None
    return op.location


def _name(value: Value) -> str:
    text = value.name or (value.op.location.text if value.op else "")
    return f"`{text}`" if text else "a value"


def _by_line(values: Iterable[Value]) -> dict[Location, str]:
    lines: dict[Location, dict[str, None]] = defaultdict(dict)
    for value in values:
        if value.name:
            lines[Location(_place(value).file, _place(value).line)][f"`{value.name}`"] = None
    return {place: ", ".join(names) for place, names in lines.items()}


def on_activity(context: PassContext, activity: Activity) -> None:
    ops = activity.sharing.ops
    parameters = (
        x for op in ops if op.IS_ISOLATED for block in blocks_of(op) for x in block.arguments
    )
    results = (x for op in ops if not op.regions for x in op.results)
    for place, names in _by_line(filter(activity.__contains__, (*parameters, *results))).items():
        context.applied(place, f"active: {names}")


def on_summary(context: PassContext, loop: Operation) -> None:
    context.applied(
        loop.location, "this loop carries its tangents along, so nothing of it is stored"
    )


def on_checkpoints(context: PassContext, loop: Operation) -> None:
    message = f"past {BUDGET >> 20} MiB of stored values, this loop is run again from checkpoints"
    context.applied(loop.location, message)


def on_residuals(context: PassContext, residuals: Residuals) -> None:
    tapes = residuals.tapes
    holders = {tape.holder for tape in tapes.kept.values()}
    for value in (each for each in tapes.kept if each not in holders and tapes.loops_of(each)):
        size = "one array" if is_managed(value.type) else f"{byte_size(value.type)} bytes"
        counts = " x ".join(map(_iterations, tapes.loops_of(value)))
        context.applied(
            _place(value), f"{_name(value)} is stored for the reverse sweep: {size} x {counts}"
        )
    again = (x for x in residuals.recomputed.values() if isinstance(x.type, FloatType))
    for place, names in _by_line(again).items():
        context.applied(place, f"recomputed in the reverse sweep: {names}")


def _iterations(loop: Operation) -> str:
    """The loop's trip count as text, in terms of the arguments where that is simple."""
    if isinstance(loop, scf.ForOp):
        forms = Forms(usual=True)
        span = forms.of(loop.upper) - forms.of(loop.lower)
        terms = [(_size(forms.values[name]), factor) for name, factor in span.terms]
        if all(text and factor == 1 for text, factor in terms):
            parts = " + ".join(
                [*(text for text, _ in terms), *[str(span.constant)] * bool(span.constant)]
            )
            text = parts.replace("+ -", "- ") or "0"
            return f"({text})" if " " in text else text
    return f"the iterations of line {loop.location.line}"


def _size(value: Value) -> str:
    op = value.op
    if isinstance(op, memref.DimOp) and op.operands[0].name:
        return f"{op.operands[0].name}.shape[{arith.integer_of(op.operands[1])}]"
    return value.name or ""
