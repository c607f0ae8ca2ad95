"""The one ordered table of passes, and the way from a Python function to object code."""

from __future__ import annotations

import importlib
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from types import FunctionType

from loopwright.analysis.context import PassContext, Remark
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.program import Program
from loopwright.options import Options
from loopwright.runtime.boundary import BoundaryType, Path
from loopwright.runtime.target import Target, host

#: The name of the stage before any pass.
FRONT_END = "frontend"


@dataclass(frozen=True)
class Pass:
    """`required` passes give the program its meaning, so `disable=` may not name them."""

    name: str
    run: Callable[[ModuleOp, PassContext], None]
    required: bool = False
    changes_ir: bool = True


# BOOTSTRAP ONLY (not committed): rows whose module has not landed yet are skipped.
def _row(name, module, function, **flags):
    try:
        return [
            Pass(name, getattr(importlib.import_module(f"loopwright.{module}"), function), **flags)
        ]
    except ModuleNotFoundError as error:
        if error.name != f"loopwright.{module}":
            raise
        return []


PIPELINE = (
    *_row("inline", "transforms.inline", "inline_calls"),
    *_row("fold", "transforms.fold", "fold"),
    *_row("wide-ints", "transforms.wide_ints", "widen_integers", required=True),
    *_row("dce", "transforms.dce", "eliminate_dead_code"),
    *_row("equalities", "transforms.equalities", "propagate_equalities"),
    *_row("ranges", "transforms.ranges", "remove_proven_checks"),
    *_row("fold", "transforms.fold", "fold"),
    *_row("licm", "transforms.licm", "hoist_invariants"),
    *_row("dce", "transforms.dce", "eliminate_dead_code"),
    *_row("sums", "transforms.sums", "expand_sums", required=True),
    *_row("ownership", "transforms.ownership", "count_references", required=True),
    *_row("outline", "transforms.outline", "outline_tasks", required=True),
    *_row("lower", "transforms.lower", "lower_to_branches", required=True),
    *_row("licm", "transforms.licm", "hoist_invariants"),
)


@dataclass(frozen=True)
class Stage:
    """The IR after a pass, and the seconds that the pass took."""

    name: str
    module: ModuleOp
    seconds: float


@dataclass
class Compilation:
    """`program` is fully lowered. `stages` is empty unless they were asked for."""

    program: Program
    options: Options
    target: Target
    remarks: list[Remark]
    stages: list[Stage] = field(default_factory=list)


def run_passes(
    passes: Iterable[Pass], context: PassContext, stages: list[Stage] | None = None
) -> None:
    """Run the passes that the options allow, adding a copy of the IR after each to `stages`."""
    from loopwright.ir.verifier import verify

    for step in passes:
        if step.name in context.options.disable:
            continue
        context.pass_name = step.name
        start = time.perf_counter()
        step.run(context.module, context)
        seconds = time.perf_counter() - start
        if step.changes_ir:
            context.drop_analyses()
            if context.options.verify:
                verify(context.module)
        if stages is not None:
            stages.append(Stage(step.name, context.module.clone(), seconds))


def optimize(
    function: FunctionType,
    arguments: tuple[BoundaryType, ...],
    options: Options,
    *,
    changing: frozenset[Path] = frozenset(),
    target: Target | None = None,
    keep_stages: bool = False,
) -> Compilation:
    """Translate, optimize and lower. The numbers at `changing` become inputs, not constants."""
    from loopwright.frontend import translate

    start = time.perf_counter()
    program = translate(function, arguments, changing)
    seconds = time.perf_counter() - start
    context = PassContext(program.module, options, target or host())
    stages = [Stage(FRONT_END, program.module.clone(), seconds)] if keep_stages else None
    run_passes(PIPELINE, context, stages)
    remarks = list(dict.fromkeys(context.remarks))
    return Compilation(program, options, context.target, remarks, stages or [])
