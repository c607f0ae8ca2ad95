"""The one ordered table of passes, and the way from a Python function to object code."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from types import FunctionType

from loopwright import polyhedral
from loopwright.analysis.context import PassContext, RegionGraph, Remark
from loopwright.frontend import translate
from loopwright.frontend.types.differences import Differences
from loopwright.ir.core import UNKNOWN_LOCATION
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.dialects.derivatives import RequestOp
from loopwright.ir.program import Program
from loopwright.ir.verifier import verify
from loopwright.options import Options
from loopwright.runtime.boundary import BoundaryType, Path
from loopwright.runtime.meters import Meter
from loopwright.runtime.target import Target, host
from loopwright.transforms.loops.collapse import collapse_rows
from loopwright.transforms.loops.counters import find_counters
from loopwright.transforms.loops.latches import simplify_latches
from loopwright.transforms.loops.licm import hoist_invariants
from loopwright.transforms.loops.rotations import unroll_rotations
from loopwright.transforms.loops.spin_waits import protect_spin_waits
from loopwright.transforms.loops.unroll import unroll_short_loops
from loopwright.transforms.lowering.callouts import explain_callouts
from loopwright.transforms.lowering.lower import lower_to_branches
from loopwright.transforms.lowering.outline import outline_tasks, outline_tries
from loopwright.transforms.lowering.polls import place_polls
from loopwright.transforms.math.cutoffs import screen_cutoffs
from loopwright.transforms.math.distances import spare_distances
from loopwright.transforms.math.library_results import expand_functions, expand_powers
from loopwright.transforms.math.quotients import expand_quotients
from loopwright.transforms.math.vector_math import expand_approximate
from loopwright.transforms.measuring.flags import place_flags
from loopwright.transforms.measuring.marks import place_marks
from loopwright.transforms.memory.arrays import simplify_arrays
from loopwright.transforms.memory.mem2reg import promote_to_registers
from loopwright.transforms.memory.objects import simplify_objects
from loopwright.transforms.memory.ownership import count_references
from loopwright.transforms.memory.small_arrays import move_to_stack, replace_by_scalars
from loopwright.transforms.memory.zeros import clear_lazily
from loopwright.transforms.scalar.dce import eliminate_dead_code
from loopwright.transforms.scalar.equalities import propagate_equalities
from loopwright.transforms.scalar.fold import fold
from loopwright.transforms.scalar.indices import cheapen_checks
from loopwright.transforms.scalar.inline import inline_calls
from loopwright.transforms.scalar.ranges import remove_proven_checks
from loopwright.transforms.scalar.signatures import prune_signatures
from loopwright.transforms.scalar.wide_ints import widen_integers
from loopwright.transforms.vector.skimming import skim_loops
from loopwright.transforms.vector.sums import expand_sums
from loopwright.transforms.vector.vectorize import vectorize

#: The name of the stage before any pass.
FRONT_END = "frontend"


@dataclass(frozen=True)
class Pass:
    """A row of the pipeline.

    `required` passes give the program its meaning, so `disable=` may not name them.
    """

    name: str
    run: Callable[[ModuleOp, PassContext], None]
    required: bool = False
    changes_ir: bool = True


def _differentiate(module: ModuleOp, context: PassContext) -> None:
    if any(isinstance(op, RequestOp) for op in module.walk()):
        from loopwright.autodiff import answer_requests

        own = replace(context, remarks=[])
        answer_requests(context, partial(_clean_up, own))


def _clean_up(context: PassContext) -> None:
    context.drop_analyses()
    if context.options.verify:
        verify(context.module)
    run_passes((_INLINE, *_CLEAN_UP), context)


_INLINE = Pass("inline", inline_calls)
_CLEAN_UP = (
    Pass("fold", fold),
    Pass("dce", eliminate_dead_code),
    Pass("signatures", prune_signatures),
    Pass("objects", simplify_objects),
    Pass("unroll", unroll_short_loops),
    Pass("arrays", simplify_arrays),
    Pass("equalities", propagate_equalities),
    Pass("ranges", remove_proven_checks),
    Pass("counters", find_counters),
    Pass("latches", simplify_latches),
    Pass("fold", fold),
    Pass("dce", eliminate_dead_code),
)
PIPELINE = (
    Pass("try", outline_tries, required=True),
    _INLINE,
    Pass("spin-waits", protect_spin_waits, required=True),
    Pass("wide-ints", widen_integers, required=True),
    *_CLEAN_UP,
    Pass("derivatives", _differentiate, required=True),
    Pass("rotations", unroll_rotations),
    Pass("sroa", replace_by_scalars),
    Pass("distances", spare_distances),
    Pass("zeros", clear_lazily),
    Pass("callouts", explain_callouts, required=True, changes_ir=False),
    Pass("regions", polyhedral.find_regions, changes_ir=False),
    Pass("privatise", polyhedral.privatise_scratch, changes_ir=False),
    Pass("dependences", polyhedral.explain_dependences, required=True, changes_ir=False),
    Pass("forward", polyhedral.forward_scalars, changes_ir=False),
    Pass("inspect", polyhedral.inspect_data, changes_ir=False),
    Pass("delicm", polyhedral.map_scalars, changes_ir=False),
    Pass("directions", polyhedral.direct_loops, changes_ir=False),
    Pass("fuse", polyhedral.merge_temporaries, changes_ir=False),
    Pass("schedule", polyhedral.schedule_loops, changes_ir=False),
    Pass("fuse", polyhedral.fuse_loops, changes_ir=False),
    Pass("wavefronts", polyhedral.make_wavefronts, changes_ir=False),
    Pass("tile", polyhedral.fit_to_machine, changes_ir=False),
    Pass("guard", polyhedral.emit_regions, required=True),
    Pass("stack", move_to_stack),
    Pass("registers", promote_to_registers, required=True),
    Pass("fold", fold),
    Pass("dce", eliminate_dead_code),
    Pass("licm", hoist_invariants),
    Pass("collapse", collapse_rows),
    Pass("skim", skim_loops),
    Pass("vectorize", vectorize, required=True),
    Pass("sums", expand_sums, required=True),
    Pass("quotients", expand_quotients),
    Pass("cutoffs", screen_cutoffs),
    Pass("squares", expand_powers),
    Pass("vector-math", expand_functions),
    Pass("vector-math", expand_approximate),
    Pass("fold", fold),
    Pass("indices", cheapen_checks),
    Pass("polls", place_polls, required=True),
    Pass("ownership", count_references, required=True),
    Pass("outline", outline_tasks, required=True),
    Pass("lower", lower_to_branches, required=True),
    Pass("licm", hoist_invariants),
)


def _measured_pipeline(meter: Meter, program: Program) -> Iterator[Pass]:
    """The pipeline with the two passes that instrument a measured compilation.

    The marks come as late as they can, so that the code around them is the usual code.
    """
    for step in PIPELINE:
        if step.name == "vectorize":
            yield Pass("flags", partial(place_flags, meter))
        if step.name == "lower":
            yield Pass("marks", partial(place_marks, meter, program.entry))
        yield step


@dataclass(frozen=True)
class Stage:
    """The IR after a pass, and the seconds that the pass took."""

    name: str
    module: ModuleOp
    seconds: float


@dataclass
class Compilation:
    """The result of `optimize`.

    `program` is fully lowered. `stages` and `graphs` are empty unless they were asked for.
    """

    function: FunctionType
    program: Program
    options: Options
    target: Target
    remarks: list[Remark]
    stages: list[Stage] = field(default_factory=list)
    graphs: list[RegionGraph] = field(default_factory=list)


def run_passes(
    passes: Iterable[Pass], context: PassContext, stages: list[Stage] | None = None
) -> None:
    """Run the passes that the options allow, adding a copy of the IR after each to `stages`."""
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
            module = context.module.clone() if step.changes_ir else stages[-1].module
            stages.append(Stage(step.name, module, seconds))


def optimize(
    function: FunctionType,
    arguments: tuple[BoundaryType, ...],
    options: Options,
    *,
    changing: frozenset[Path] = frozenset(),
    target: Target | None = None,
    keep_stages: bool = False,
    meter: Meter | None = None,
) -> Compilation:
    """Translate, optimize and lower. The numbers at `changing` become inputs, not constants.

    With a `meter`, the code writes into that, and so holds addresses and must not be cached.
    """
    start = time.perf_counter()
    all_causes, noted = options.nopython or keep_stages, Differences() if keep_stages else None
    program = translate(function, arguments, changing, all_causes=all_causes, differences=noted)
    seconds = time.perf_counter() - start
    options = replace(options, explain=keep_stages, measure=meter is not None)
    context = PassContext(program.module, options, target or host())
    context.callouts = program.interface.callouts
    stages = [Stage(FRONT_END, program.module.clone(), seconds)] if keep_stages else None
    run_passes(_measured_pipeline(meter, program) if meter else PIPELINE, context, stages)
    remarks = [each for each in dict.fromkeys(context.remarks) if each.location != UNKNOWN_LOCATION]
    remarks += noted.remarks() if noted else []
    shown = stages or [], context.graphs
    return Compilation(function, program, options, context.target, remarks, *shown)


def with_variables(compilation: Compilation) -> Program:
    """The same function, inlined but not optimized, with its variables' final values marked."""
    interface = compilation.program.interface
    program = translate(
        compilation.function, interface.parameters, frozenset(interface.inputs), variables=True
    )
    inline_calls(program.module, PassContext(program.module))
    return program
