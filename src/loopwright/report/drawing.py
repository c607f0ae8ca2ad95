"""The statement graph of a function, with one node for each source line, laid out for SVG."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from loopwright.analysis.context import RegionGraph
from loopwright.analysis.effects import EffectAnalysis
from loopwright.analysis.statements.dependence import Mode, Occurrence, dependency_graph
from loopwright.analysis.statements.from_ir import occurrences_of
from loopwright.analysis.statements.graph import Kind, all_edges
from loopwright.ir.core import Location, Operation
from loopwright.ir.dialects import lw, memref
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.report.listing import Listing

#: More statements than this make a picture that nobody can read.
MAX_STATEMENTS = 600
#: In pixels: the distance between rows, a box's height, the margin for arcs, and a box's width.
ROW, BOX, SIDE, WIDTH = 38, 26, 150, 440
_LONGEST_LABEL = 52


@dataclass(frozen=True)
class Node:
    y: int
    label: str


@dataclass(frozen=True)
class Arc:
    kind: str
    carried: bool
    path: str


@dataclass(frozen=True)
class Drawing:
    nodes: list[Node]
    arcs: list[Arc]

    @property
    def height(self) -> int:
        return ROW * len(self.nodes) + BOX


def draw(module: ModuleOp, regions: list[RegionGraph], listing: Listing) -> Drawing | None:
    """Lay out the graph; `None` if it has too many statements.

    Edges within an iteration bend to the right, and carried ones to the left.
    """
    entry = next(function for function in module.functions().values() if function.is_public)
    found = occurrences_of(entry, EffectAnalysis(module))
    kept = {op: each for op, each in found.items() if not isinstance(op, lw.CheckOp | lw.CheckedOp)}
    if len(kept) > MAX_STATEMENTS:
        return None
    links = {
        ((source.file, source.line), (target.file, target.line), kind, carried)
        for source, target, kind, carried in _edges(kept, regions)
    }
    links = {link for link in links if link[3] or link[0] != link[1]}
    texts = {(line.file or listing.file, line.number): line.text.strip() for line in listing.lines}
    rows = {
        place: at for at, place in enumerate(sorted({end for link in links for end in link[:2]}))
    }
    nodes = [
        Node(_middle(at) - BOX // 2, _label(place[1], texts.get(place, "in a helper")))
        for place, at in rows.items()
    ]
    return Drawing(
        nodes,
        [
            Arc(kind, carried, _path(rows[s], rows[t], kind, carried))
            for s, t, kind, carried in sorted(links)
        ],
    )


def _edges(
    occurrences: dict[Operation, Occurrence], regions: list[RegionGraph]
) -> Iterator[tuple[Location, Location, str, bool]]:
    """The edges to draw. In a region, those through memory are the optimizer's exact ones."""
    ops = list(occurrences)
    graph = dependency_graph(list(occurrences.values()), Mode.INCLUDE)
    for s, t, _, data in all_edges(graph):
        ends = ops[s].location, ops[t].location
        is_value = data["kind"] is Kind.RAW and isinstance(ops[s], memref.LoadOp)
        if is_value or not any(region.places.issuperset(ends) for region in regions):
            yield *ends, str(data["kind"]), data["carried"]
    for region in regions:
        yield from region.edges


def _label(number: int, text: str) -> str:
    return (
        f"{number}: {text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 3] + '...'}"
    )


def _middle(row: int) -> int:
    return ROW * row + BOX


def _path(source: int, target: int, kind: str, carried: bool) -> str:
    shift = {"RAW": 0, "WAR": -7, "WAW": 7}[kind]
    start, end = (
        _middle(source) + shift + 8 * (source == target),
        _middle(target) + shift - 8 * (source == target),
    )
    bend = min(34 + 14 * abs(target - source) + 2 * shift, SIDE)
    x, far = (SIDE, SIDE - bend) if carried else (SIDE + WIDTH, SIDE + WIDTH + bend)
    return f"M{x},{start} C{far},{start} {far},{end} {x + (-3 if carried else 3)},{end}"
