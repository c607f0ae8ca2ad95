"""Lets a nest that sums down the columns of a matrix share the pass of one that walks its rows.

for i: for j: y[i] += A[i, j] * x[j]        for each strip of i:
for j: for k: z[j] += A[k, j] * y[k]            for i in strip: for j: y[i] += A[i, j] * x[j]
                                                for j: for i in strip: z[j] += A[i, j] * y[i]
"""

from __future__ import annotations

from dataclasses import replace

from loopwright.analysis.context import PassContext
from loopwright.polyhedral.machine.costs import share_rows, streamed
from loopwright.polyhedral.model.dependences import Dependences
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Region
from loopwright.polyhedral.model.tree import Loop, Node, Order, Tile, copied, leaves
from loopwright.polyhedral.schedule.bands import never_falls
from loopwright.polyhedral.schedule.fusing import remark_on_fusion

#: The rows in a strip, unless threads take turns with them.
_ROWS = 32


class Streams:
    """Fuses a pass along the rows of a matrix with a later one down its columns."""

    def __init__(self, region: Region, dependences: Dependences, context: PassContext) -> None:
        self._region, self._dependences, self._context = region, dependences, context

    def run(self, nodes: list[Node], fixed: tuple[str, ...] = ()) -> list[Node]:
        result: list[Node] = []
        for node in nodes:
            if isinstance(node, Loop) and node.order is Order.SEQUENTIAL and not node.grid:
                node.children = self.run(node.children, (*fixed, node.variable))
            joined = (self._joined(result[at:], node, fixed) for at in range(len(result)))
            at, new = next((pair for pair in enumerate(joined) if pair[1]), (len(result), [node]))
            result[at:] = new
        return result

    def _joined(self, before: list[Node], second: Node, fixed: tuple[str, ...]) -> list[Node]:
        """The first of `before` and `second` as one, if what stands between them can go ahead."""
        first, *between = before
        if not (isinstance(first, Loop) and isinstance(second, Loop)):
            return []
        sums = [child for child in second.children if isinstance(child, Loop)]
        if {first.order, second.order} != {Order.PARALLEL} or len(sums) != 1:
            return []
        (down,), rows, early = sums, first.variable, leaves(first)
        if streamed(early, rows).isdisjoint(streamed(leaves(down), down.variable)):
            return []
        if down.variable != rows and any(rows in each.variables for each in leaves(second)):
            return []
        renamed = replace(
            down, variable=rows, children=copied(down.children, self._region.sets.everything)
        )
        late, at = leaves(renamed), second.children.index(down)
        for statement in late:
            statement.substitute(
                self._region.sets, {down.variable: Linear.of(rows)}, {down.variable: rows}
            )
        opening, closing = (
            [replace(second, children=part)] if part else []
            for part in (second.children[:at], second.children[at + 1 :])
        )
        found = self._dependences.between(early, late, fixed)
        if (
            not share_rows(early, late, rows, len(fixed))
            or self._dependences.between(early, leaves(*between, *opening), fixed)
            or not never_falls(
                self._dependences, found, dict.fromkeys(early + late, Linear.of(rows))
            )
        ):
            return []
        remark_on_fusion(self._region, first, down, self._context)
        both: list[Node] = [first, replace(second, children=[renamed])]
        return [*between, *opening, Tile(rows, self._region.fresh("v"), _ROWS, both), *closing]
