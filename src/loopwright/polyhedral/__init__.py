"""The passes that model loop nests as integer sets, and reorder them. The only user of isl.

`find_regions` builds the models, the passes after it change only those, and `emit_regions` turns
them back into IR. A region for which isl runs out of operations stays as it was written.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from loopwright.analysis.context import LEFT_ALONE, PassContext, Remark
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.polyhedral import verdicts
from loopwright.polyhedral.codegen.guards import Installer
from loopwright.polyhedral.extraction.regions import Finder
from loopwright.polyhedral.machine.gains import Gains
from loopwright.polyhedral.machine.mapping import Mapper
from loopwright.polyhedral.model.dependences import Dependences
from loopwright.polyhedral.model.region import Region
from loopwright.polyhedral.model.sets import GivenUp
from loopwright.polyhedral.model.tree import Loop, Node, Tile, copied, walk
from loopwright.polyhedral.reasons import name_of, obstacle, region_graph
from loopwright.polyhedral.scalars import delicm, forwarding, inspection, privatising, simplifying
from loopwright.polyhedral.schedule import directions, fusing
from loopwright.polyhedral.schedule.index_sets import split_at_pivots
from loopwright.polyhedral.schedule.scheduling import Scheduler
from loopwright.polyhedral.schedule.speculation import in_strips, phases
from loopwright.polyhedral.schedule.streams import Streams
from loopwright.polyhedral.schedule.wavefronts import Wavefronts
from loopwright.polyhedral.schedule.windows import anchor_windows
from loopwright.transforms.scalar.scoped_walk import defined_functions


@dataclass
class _Work:
    """A region and what the passes have made of it. Its remarks count once its code is in place."""

    region: Region
    dependences: Dependences
    nodes: list[Node] | None = None
    is_mapped: bool = False
    remarks: list[Remark] = field(default_factory=list)
    obstacles: dict[str, tuple[str, str]] = field(default_factory=dict)


class _Pending(list[_Work]):
    """The regions that have been found and not yet emitted.

    Kept as an analysis, since the module does not change in between.
    """

    def __init__(self, module: ModuleOp) -> None:
        super().__init__()


def _each_region(
    step: Callable[[_Work, PassContext], None],
) -> Callable[[ModuleOp, PassContext], None]:
    def run(module: ModuleOp, context: PassContext) -> None:
        pending = context.analysis(_Pending)
        for work in list(pending):
            own = replace(context, remarks=work.remarks)
            try:
                with work.region.sets.budget():
                    step(work, own)
            except GivenUp as reason:
                for loop in work.region.loops.values():
                    context.declined(loop.location, str(reason), LEFT_ALONE)
                work.region.discard()
                pending[:] = [other for other in pending if other is not work]

    return run


def find_regions(module: ModuleOp, context: PassContext) -> None:
    finder = Finder(context)
    for function in (f for f in defined_functions(module) if len(f.regions[0].blocks) == 1):
        regions = finder.regions(function.regions[0].entry)
        context.analysis(_Pending).extend(_Work(region, Dependences(region)) for region in regions)
    _simplify(module, context)


@_each_region
def _simplify(work: _Work, context: PassContext) -> None:
    simplifying.simplify(work.region)


@_each_region
def privatise_scratch(work: _Work, context: PassContext) -> None:
    changed = privatising.privatise(work.region, may_guess=context.options.parallel)
    for buffer in changed:
        where = work.region.uses(buffer)[0][1].op.location
        context.applied(where, f"each iteration gets a {name_of(buffer)} of its own")
    if changed:
        simplifying.simplify(work.region)


@_each_region
def explain_dependences(work: _Work, context: PassContext) -> None:
    """Notes what holds each loop, before any scalar has moved, so that the words are the user's."""
    region = work.region
    if context.options.explain:
        work.obstacles = {
            counter: obstacle(region, work.dependences, counter) for counter in region.loops
        }
        context.graphs.append(region_graph(region, work.dependences))


@_each_region
def forward_scalars(work: _Work, context: PassContext) -> None:
    forwarding.forward_scalars(work.region, context)


@_each_region
def inspect_data(work: _Work, context: PassContext) -> None:
    if inspection.inspect_ahead(work.region, work.dependences):
        message = "the checks that depend on data are made first, so that stores need no buffer"
        context.applied(work.region.location, message)


@_each_region
def map_scalars(work: _Work, context: PassContext) -> None:
    """DeLICM. A scalar moves whole or not at all, so a spent budget only ends the pass."""
    try:
        with work.region.sets.budget(share=0.25):
            delicm.map_scalars(work.region, context)
    except GivenUp as reason:
        context.declined(work.region.location, str(reason))


@_each_region
def direct_loops(work: _Work, context: PassContext) -> None:
    directions.direct_loops(work.region, context)


@_each_region
def merge_temporaries(work: _Work, context: PassContext) -> None:
    fusing.merge_temporaries(work.region, context)


@_each_region
def schedule_loops(work: _Work, context: PassContext) -> None:
    anchor_windows(work.region)
    split_at_pivots(work.region, work.dependences)
    work.nodes = Scheduler(work.region, work.dependences, context.options.stress).run()


@_each_region
def fuse_loops(work: _Work, context: PassContext) -> None:
    if work.nodes is not None:
        for way in (fusing.Fuser, Streams):
            _in_phases(work, way(work.region, work.dependences, context).run)


@_each_region
def make_wavefronts(work: _Work, context: PassContext) -> None:
    if work.nodes is not None:
        _in_phases(work, Wavefronts(work.region, work.dependences, context).run)


def _in_phases(work: _Work, change: Callable[[list[Node]], list[Node]]) -> None:
    work.nodes = [node for part in phases(work.region, work.nodes or []) for node in change(part)]


@_each_region
def fit_to_machine(work: _Work, context: PassContext) -> None:
    if work.nodes is not None:
        # On copies, since the guard must know the arrays that the statements really use.
        nodes = copied(work.nodes, work.region.sets.everything)
        work.nodes = Mapper(work.region, context).run(in_strips(work.region, nodes))
        work.is_mapped = True


def emit_regions(module: ModuleOp, context: PassContext) -> None:
    """Replaces each region by its guard and its new loops.

    The last region first: it may use what an earlier one computes, which is then replaced.
    """
    context.analysis(_Pending).reverse()
    count = len(context.remarks)
    numbers = iter(range(len(context.analysis(_Pending))))
    _each_region(lambda work, own: _emit(work, own, next(numbers), context.remarks))(
        module, context
    )
    context.remarks[count:] = sorted(
        context.remarks[count:], key=lambda remark: remark.location.line
    )


def _emit(work: _Work, context: PassContext, number: int, remarks: list[Remark]) -> None:
    region, nodes = work.region, work.nodes if _is_worth_it(work) else None
    if nodes is None and region.may_retry:
        raise GivenUp("it may call into Python, and nothing would be gained")
    installer = Installer(region, work.dependences, context, number)
    installer.install(nodes)
    if nodes is not None:
        remarks += [
            *work.remarks,
            *verdicts.on_storage(installer.plan),
            *verdicts.on_hoisting(region),
        ]
    remarks += verdicts.on_loops(region, nodes, work.obstacles)
    region.discard()


def _is_worth_it(work: _Work) -> bool:
    """Whether the new loops beat the written ones. Fusion alone does not pay for speculation."""
    if work.region.may_abandon:
        return work.is_mapped and Gains(work.region, work.nodes or ()).exist
    nodes = list(walk(work.nodes or ()))
    is_faster = any(isinstance(n, Tile) or (isinstance(n, Loop) and n.lanes) for n in nodes)
    return is_faster or any(each.applied and each.pass_name == "fuse" for each in work.remarks)
