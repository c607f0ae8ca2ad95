"""Says what became of each source loop and each temporary, from the code that was really made."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from loopwright.analysis.context import LEFT_ALONE, Remark
from loopwright.ir.dialects import scf
from loopwright.polyhedral.codegen.storage import Storage
from loopwright.polyhedral.model.region import Home, Region, Statement
from loopwright.polyhedral.model.tree import (
    Choice,
    Loop,
    Node,
    Order,
    Strip,
    Tile,
    children_of,
    leaves,
    walk,
)
from loopwright.polyhedral.reasons import name_of
from loopwright.transforms.loops.hoisting import describe

_ANOTHER_IS_BETTER = "another loop of its nest is the one to speed up"
_SIDE_BY_SIDE = {"on threads", "vectorised"}
_MESSAGES = {
    "on threads": "runs on threads, when there is enough work",
    "vectorised": "runs {} iterations at a time in vectors",
    "tiled": "is cut into tiles of {}",
    "unrolled": "keeps several of its iterations in registers",
    "interchanged": "is interchanged with a loop around it",
    "skewed": "is skewed, so that several rows overlap",
}


def _counters(node: Loop | Tile) -> list[str]:
    if node.grid:
        return list(node.grid.counters)
    found = []
    for statement in leaves(node):
        moving = [counter for counter, value in statement.origin.items() if value[node.variable]]
        found += moving[:1]
    return list(dict.fromkeys(found))


def _paths(
    nodes: Sequence[Node], outer: tuple[str, ...] = ()
) -> Iterator[tuple[Statement, tuple[str, ...]]]:
    for node in nodes:
        if isinstance(node, Statement):
            yield node, outer
        inner = (node.variable,) if isinstance(node, Loop) and not node.unrolled else ()
        yield from _paths(children_of(node), outer + inner)


def _in_order(nodes: Sequence[Node], shared: str = "") -> Iterator[str]:
    """The counters of the sequential loops, but for that over `shared`, which threads divide."""
    for node in nodes:
        is_ordered = isinstance(node, Loop) and node.order is Order.SEQUENTIAL and not node.lanes
        if isinstance(node, Loop) and is_ordered and node.variable != shared and not node.grid:
            yield from _counters(node)
        is_divided = isinstance(node, Tile) and node.threads and not node.ahead
        divided = node.variable if isinstance(node, Tile) and is_divided else shared
        yield from _in_order(children_of(node), divided)


def _verdicts(region: Region, nodes: Sequence[Node]) -> dict[str, dict[str, str]]:
    """For each source counter, its verdicts and their messages."""
    found: dict[str, dict[str, str]] = defaultdict(dict)

    def note(counter: str, verdict: str, number: int = 0) -> None:
        found[counter].setdefault(verdict, _MESSAGES[verdict].format(number))

    for node in walk(nodes):
        if not isinstance(node, Loop | Tile) or isinstance(node, Strip):
            continue
        for counter in _counters(node):
            if isinstance(node, Tile) and node.threads:
                note(counter, "on threads")
            elif isinstance(node, Tile) and not any(isinstance(n, Choice) for n in node.children):
                note(counter, "tiled", node.size)
            elif node.grid:
                found[counter].setdefault("tiled", "is cut into tiles that stay in the cache")
            elif isinstance(node, Loop) and node.lanes:
                note(counter, "vectorised", node.lanes)
            elif isinstance(node, Loop) and node.unrolled:
                note(counter, "unrolled")
    for statement, path in _paths(nodes):
        depths = {
            counter: max((at for at, v in enumerate(path) if value[v]), default=-1)
            for counter, value in statement.origin.items()
        }
        for at, (counter, value) in enumerate(statement.origin.items()):
            if min(map(value.__getitem__, path), default=0) < 0 < max(map(value.__getitem__, path)):
                note(counter, "skewed")
            elif 0 <= depths[counter] < max(list(depths.values())[:at], default=-1):
                note(counter, "interchanged")
    return found


def on_loops(
    region: Region, nodes: Sequence[Node] | None, obstacles: dict[str, tuple[str, str]]
) -> Iterator[Remark]:
    """`obstacles` holds, for each counter, the dependence that it carries and advice."""
    found, ordered = _verdicts(region, nodes or ()), set(_in_order(nodes or ()))
    inner = {op.location: op for statement in region.statements for op in statement.loops}
    for counter, loop in region.loops.items():
        subject = f"the loop over `{loop.name}`" if loop.name else "this array operation"
        reason, advice = obstacles.get(counter, ("", ""))
        partly = _SIDE_BY_SIDE & found[counter].keys() if reason and counter in ordered else set()
        for verdict, message in found[counter].items():
            part = f"part of {subject}" if verdict in partly else subject
            word = f"partly {verdict}" if verdict in partly else verdict
            yield Remark("schedule", True, loop.location, f"{part} {message}", word)
        if partly:
            yield Remark(
                "schedule", False, loop.location, f"the rest runs in order: {reason}", "", advice
            )
        nests = [list(s.origin) for s in region.statements if counter in s.origin]
        if nests and not found[counter]:
            others = {verdict for nest in nests for other in nest for verdict in found[other]}
            reason = reason or (_ANOTHER_IS_BETTER if others else "there is nothing to gain here")
            depth = max(map(len, nests))
            deepest = (nest for nest in nests if len(nest) == depth)
            is_fast = all(any("vectorised" in found[other] for other in nest) for nest in deepest)
            advice = "" if is_fast else advice
            yield Remark("schedule", False, loop.location, reason, LEFT_ALONE, advice)
    for location, op in inner.items():
        reason = "how often it runs, or whether, depends on data"
        reason = "it is one of NumPy's sums" if scf.PAIRWISE in op.attributes else reason
        yield Remark("schedule", False, location, reason, LEFT_ALONE)
    if region.assumptions:
        message = "the fast code assumes that " + "; ".join(region.assumptions)
        yield Remark("guard", True, region.location, message)
    if nodes is not None and region.may_abandon:
        message = "if a check that depends on data fails, the loops are run again as written"
        yield Remark("guard", True, region.location, message)


def on_storage(plan: Sequence[Storage]) -> Iterator[Remark]:
    """The temporaries of the source that no longer exist in full."""
    own = {room.buffer: room for room in plan if room.buffer.home is Home.SCRATCH}
    for buffer, room in own.items():
        rank = len(room.uses[0][1].indices)
        whole = [at for at in room.axes if at >= rank - buffer.rank and at not in room.windows]
        if len(whole) < buffer.rank and buffer.value.op:
            what = "is never stored" if room.in_registers else "is kept only a part at a time"
            yield Remark("fuse", True, buffer.value.op.location, f"{name_of(buffer)} {what}")


def on_hoisting(region: Region) -> Iterator[Remark]:
    staying = {a.op.location for statement in region.statements for a in statement.accesses}
    for op, loop in region.hoisted.items():
        is_part = op.location in staying and op.location.text.endswith(")")
        if not (is_part or any(user in region.hoisted for user in op.result.users)):
            yield Remark(
                "licm",
                True,
                op.location,
                f"{describe(op)} moved out of the loop on line {loop.line}",
            )
