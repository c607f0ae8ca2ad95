"""Why a loop's iterations must run in order, in the user's words, and what would free them."""

from __future__ import annotations

from loopwright.analysis.context import RegionGraph
from loopwright.analysis.statements.graph import Kind, all_edges
from loopwright.ir.dialects import memref
from loopwright.ir.types import FloatType
from loopwright.polyhedral.model.dependences import Dependence, Dependences, statement_graph
from loopwright.polyhedral.model.linear import in_later
from loopwright.polyhedral.model.region import Access, Buffer, Home, Region, Statement
from loopwright.polyhedral.model.sets import meets


def name_of(buffer: Buffer) -> str:
    if buffer.name:
        return f"`{buffer.name}`"
    return "an intermediate value" if buffer.home is Home.SCALAR else "a temporary array"


def text_of(access: Access) -> str:
    text = access.op.location.text
    return f"`{text}`" if text and access.buffer.home is not Home.SCALAR else name_of(access.buffer)


def place_of(access: Access) -> str:
    """The element, or its array if the source has a whole array expression there."""
    return text_of(access) if access.op.location.is_subscript else name_of(access.buffer)


def obstacle(region: Region, dependences: Dependences, counter: str | None) -> tuple[str, str]:
    """The dependence that holds a source loop, and advice. Both are empty if there is none."""
    if counter is None:
        return "its bounds depend on data", ""
    found = dependences.carried_by(region.statements, counter)
    if not found:
        return "", ""
    worst = min(
        found,
        key=lambda d: (
            bool(d.buffer.reduction),
            d.kind is not Kind.RAW,
            _is_sum(d.target, d.buffer),
        ),
    )
    if worst.buffer.home is Home.SCALAR:
        reason = f"{name_of(worst.buffer)} passes from each iteration to the next"
        reason += f", on line {worst.source.location.line}"
    else:
        reason = _of_elements(region, dependences, worst, counter)
    return reason, _advice(found, worst, counter)


def _of_elements(region: Region, dependences: Dependences, worst: Dependence, counter: str) -> str:
    sets, source, target = region.sets, worst.source, worst.target
    apart = dependences.first_apart(worst, counter)
    clashes = {pair: dependences.clash(source, target, *pair) for pair in worst.pairs}
    first, second = next(pair for pair in worst.pairs if meets(clashes[pair], apart))
    gap = in_later(target.origin[counter], target.variables) - source.origin[counter]
    most = sets.maximum(clashes[first, second].intersect(apart), gap)
    when = "one iteration earlier" if most == 1 else "in an earlier iteration"
    certain = first.linear is not None and second.linear is not None
    verb = "read" if worst.kind is Kind.RAW else "overwrite"
    verb = f"{verb}s" if certain else f"may {verb}"
    done = "read" if worst.kind is Kind.WAR else "wrote"
    here, there = second.op.location.line, first.op.location.line
    return f"{text_of(second)} on line {here} {verb} what line {there} {done} {when}"


def _is_sum(statement: Statement, buffer: Buffer) -> bool:
    """Whether the statement only adds to the buffer's elements, which are floats."""
    loads = [a.op for a in statement.accesses if a.buffer is buffer and not a.is_write]
    users = [user for load in loads for user in load.result.users]
    adds = all(user.name in ("arith.addf", "arith.subf") for user in users)
    stored = all(
        isinstance(u, memref.StoreOp) for user in users for v in user.results for u in v.users
    )
    return bool(users) and adds and stored and isinstance(buffer.element, FloatType)


def _is_one_element(dependence: Dependence, counter: str) -> bool:
    """Whether the loops inside this one all meet the same element, which a variable could hold."""
    sides = dependence.source.variables, dependence.target.variables
    inside = [variable for side in sides for variable in side[side.index(counter) + 1 :]]
    return all(
        access.linear is not None and not any(i[v] for i in access.linear for v in inside)
        for pair in dependence.pairs
        for access in pair
    )


def _advice(found: list[Dependence], worst: Dependence, counter: str) -> str:
    flows = [each for each in found if each.kind is Kind.RAW and not each.buffer.reduction]
    name = name_of(worst.buffer)
    if flows and all(_is_sum(each.target, each.buffer) for each in flows):
        if all(each.buffer.home is Home.SCALAR for each in flows):
            return f"`fastmath=True` lets {name} be added up in any order, which rounds differently"
        if all(_is_one_element(each, counter) for each in flows):
            return f"add up in a plain variable instead of {name}, and use `fastmath=True`"
    if worst.buffer.home is Home.SCALAR or worst.buffer.reduction:
        return ""
    is_scratch = worst.buffer.is_ours and not worst.buffer.private
    is_cleared = any(each.source.writes == each.source.accesses for each in flows)
    is_alone = all(each.buffer is worst.buffer for each in flows)
    if (is_scratch or (is_cleared and is_alone)) and any(d.source is not d.target for d in flows):
        return f"if each iteration only needs {name} for itself, allocate it inside this loop"
    if worst.kind is Kind.WAR and not flows:
        return f"read from a copy of {name}, or write to another array"
    return ""


def region_graph(region: Region, dependences: Dependences) -> RegionGraph:
    """The graph that the scheduler cuts up, with an edge for each pair of accesses."""
    edges = []
    graph = statement_graph(region.statements, dependences.among(region.statements))
    for _, _, _, data in all_edges(graph):
        each: Dependence = data["dependence"]
        shared = [counter for counter in each.source.origin if counter in each.target.origin]
        modes = [True] * any(meets(each.points, dependences.first_apart(each, c)) for c in shared)
        modes += [False] * bool(dependences.within([each], shared))
        edges += [
            (first.op.location, second.op.location, str(each.kind), carried)
            for first, second in each.pairs
            for carried in modes
        ]
    places = frozenset(inner.location for op in region.ops for inner in op.walk())
    return RegionGraph(places, tuple(edges))
