"""Tells the user which calls stay in Python, and what that costs."""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.ir.dialects import lw, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Loop

_COST = "which takes the GIL, and about a microsecond beyond its own time"


def explain_callouts(module: ModuleOp, context: PassContext) -> None:
    """Remark on each call-out that the user wrote, unless it is on an unlikely path."""
    for op in module.walk() if context.options.explain else ():
        name = op.attributes.get("function") if isinstance(op, lw.CalloutOp) else None
        if name and not any(scf.UNLIKELY in each.attributes for each in op.ancestors()):
            effect = "; the loops around it stay in order" if op.is_inside(Loop) else ""
            context.declined(op.location, f"`{name}` is called in Python, {_COST}{effect}")
