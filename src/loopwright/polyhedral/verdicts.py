"""Says what became of each source loop and each temporary, from the code that was really made."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from loopwright.analysis.context import PassContext, Remark
from loopwright.polyhedral.model import Home, Region, Statement
from loopwright.polyhedral.reasons import name_of
from loopwright.polyhedral.storage import Storage
from loopwright.polyhedral.tree import Choice, Loop, Node, Tile, children_of, leaves, walk

_MESSAGES = {
    "on threads": "runs on threads, when there is enough work",
    "vectorised": "runs {} iterations at a time in vectors",
    "tiled": "is cut into tiles of {}",
    "unrolled": "keeps several of its iterations in registers",
    "interchanged": "is interchanged with a loop around it",
    "skewed": "is skewed, so that several rows overlap",
}


def _counters(node: Loop | Tile) -> list[str]:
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


def verdicts_of(region: Region, nodes: Sequence[Node]) -> dict[str, dict[str, str]]:
    """For each source counter, its verdicts and their messages."""
    found: dict[str, dict[str, str]] = defaultdict(dict)

    def note(counter: str, verdict: str, number: int = 0) -> None:
        found[counter].setdefault(verdict, _MESSAGES[verdict].format(number))

    for node in walk(nodes):
        for counter in _counters(node) if isinstance(node, Loop | Tile) else ():
            if isinstance(node, Tile) and node.threads:
                note(counter, "on threads")
            elif isinstance(node, Tile) and not any(isinstance(n, Choice) for n in node.children):
                note(counter, "tiled", node.size)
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
            if sum(bool(value[v]) for v in path) > 1:
                note(counter, "skewed")
            elif 0 <= depths[counter] < max(list(depths.values())[:at], default=-1):
                note(counter, "interchanged")
    return found


def report_storage(region: Region, plan: Sequence[Storage], context: PassContext) -> None:
    """The temporaries of the source that no longer exist in full."""
    own = {
        room.buffer: room for room in plan if room.buffer.home is Home.SCRATCH and room.buffer.rank
    }
    for buffer, room in own.items():
        rank = len(room.uses[0][1].indices)
        whole = [
            axis for axis in room.axes if axis >= rank - buffer.rank and axis not in room.windows
        ]
        if len(whole) < buffer.rank and buffer.value.op:
            what = "is never stored" if room.in_registers else "is kept only a part at a time"
            context.remarks.append(
                Remark("fuse", True, buffer.value.op.location, f"{name_of(buffer)} {what}")
            )
