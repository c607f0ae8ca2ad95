"""Whether the new loops beat the written ones, which are always there to fall back on.

What counts is the deepest statements. They gain from threads if there is enough work, and from
lanes if the loop is long enough, so the last word is often the guard's.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from loopwright.ir.core import Value
from loopwright.polyhedral.machine.costs import GRAIN, cost_of
from loopwright.polyhedral.model.expressions import Expressions, Span
from loopwright.polyhedral.model.region import Region, Statement
from loopwright.polyhedral.model.tree import Choice, Loop, Node, Strip, Tile

#: A loop of fewer iterations spends them all outside its vectors.
_FEW = 8.0
#: Beside deepest loops that short, a shallower nest of so many iterations is what counts.
_MANY = 4096.0
_Around = tuple[Loop | Tile, ...]


class Gains:
    """Whether a tree of loops has threads, tiles or lanes where they count, and when they pay."""

    def __init__(self, region: Region, nodes: Sequence[Node]) -> None:
        self._region = region
        paths = [path for path in _paths(nodes, ()) if path[0].origin]
        deepest = max((_depth(statement) for statement, _ in paths), default=0)
        self._paths = [path for path in paths if _depth(path[0]) == deepest]
        faster = (path for path in paths if _depth(path[0]) < deepest and _is_faster(path[1]))
        self._others = {around[0]: statement for statement, around in faster}.values()

    @property
    def exist(self) -> bool:
        return any(_is_faster(around) for _, around in self._paths)

    def test(self, x: Expressions) -> Value:
        """For the guard. Loops that keep their order and need no shadows lose nothing if short."""
        b, region = x.b, self._region
        is_harmless = all(_is_in_order(*path) for path in self._paths) and not region.may_abandon
        if is_harmless or not self.exist or any(n.grid for _, each in self._paths for n in each):
            return b.boolean(True)
        tests = [b.compare("oge", x.volume(self._spans(s).values()), _MANY) for s in self._others]
        for statement, loops in self._paths:
            spans = self._spans(statement)
            around = tuple(node for node in loops if node.variable in spans)
            for tasks in (node for node in around if isinstance(node, Tile) and node.threads):
                work = x.volume(spans.values(), cost_of(tasks))
                tests.append(b.compare("oge", work, 0.0 if statement.loops else 2.0 * GRAIN))
            vectors = [node for node in around if isinstance(node, Loop) and node.lanes]
            strips = [node for node in around if isinstance(node, Tile) and not node.threads]
            lengths = (x.volume([spans[node.variable]]) for node in vectors or strips)
            tests += [b.compare("oge", length, _FEW) for length in lengths]
        return b.any_of(tests)

    def _spans(self, statement: Statement) -> dict[str, Span]:
        return {v: Span.overall(self._region, statement.domain, v) for v in statement.variables}


def _is_faster(around: _Around) -> bool:
    return any(isinstance(node, Tile) or node.lanes for node in around)


def _paths(nodes: Sequence[Node], around: _Around) -> Iterator[tuple[Statement, _Around]]:
    """Each statement and the loops around it, on the general side of each choice."""
    for node in nodes:
        if isinstance(node, Statement):
            yield node, around
        elif isinstance(node, Choice):
            yield from _paths(node.otherwise, around)
        else:
            yield from _paths(node.children, around if isinstance(node, Strip) else (*around, node))


def _depth(statement: Statement) -> int:
    return len(statement.origin) + bool(statement.loops)


def _is_in_order(statement: Statement, around: _Around) -> bool:
    is_cut = any(isinstance(node, Tile) and not node.threads for node in around)
    loops = [node.variable for node in around if isinstance(node, Loop)]
    return not is_cut and loops == statement.variables
