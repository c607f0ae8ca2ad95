"""Fuses two sweeps over a grid, the second of which needs a few neighbouring rows of the first.

Within a strip of rows, the second sweep follows the first at that distance and finds its rows in
the cache. The strips are parallel. The rows at their seams are left for a short loop afterwards.
"""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.polyhedral.machine.costs import outwardness
from loopwright.polyhedral.model.dependences import Dependences
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Home, Region
from loopwright.polyhedral.model.tree import Loop, Node, Order, copied, leaves, loops_in
from loopwright.polyhedral.schedule.fusing import remark_on_fusion

_MOST_LAG = 2
#: The rows in a strip, normally and under stress.
_STRIP_ROWS = 32, 5


class Shifter:
    def __init__(self, region: Region, dependences: Dependences, context: PassContext) -> None:
        self._region, self._dependences, self._context = region, dependences, context
        self._rows = _STRIP_ROWS[context.options.stress]

    def run(self, nodes: list[Node], fixed: tuple[str, ...] = ()) -> list[Node]:
        result: list[Node] = []
        previous = None
        for node in nodes:
            if isinstance(node, Loop) and node.order is Order.SEQUENTIAL:
                node.children = self.run(node.children, (*fixed, node.variable))
            sweep = _as_sweep(node)
            if previous and sweep and (lag := self._lag(previous, sweep, fixed)):
                result[-1:], previous = self._fused(previous, sweep, lag), None
            else:
                result.append(node)
                previous = sweep
        return result

    def _lag(self, first: Loop, second: Loop, fixed: tuple[str, ...]) -> int:
        """How many rows apart the dependences reach; 0 if the sweeps are better left apart."""
        early, late = leaves(first), leaves(second)
        buffers = [{b for statement in side for b in statement.buffers} for side in (early, late)]
        written = {access.buffer for statement in early + late for access in statement.writes}
        if any(
            b.is_ours and (b.home is Home.SCALAR or b in buffers[0] ^ buffers[1]) for b in written
        ):
            return 0
        found = self._dependences.between(early, late, fixed)
        row, other = Linear.of(first.variable), Linear.of(second.variable)
        for lag in range(1, _MOST_LAG + 1) if found else ():
            if not any(
                self._dependences.distance(each, row - lag, other)[0]
                or self._dependences.distance(each, row + lag, other)[1]
                for each in found
            ):
                return lag
        return 0

    def _fused(self, first: Loop, second: Loop, lag: int) -> list[Node]:
        remark_on_fusion(self._region, first, second, self._context)
        strip, row, rows = self._region.fresh("v"), self._region.fresh("v"), self._rows

        def part(loop: Loop, shift: int, low: int, end: int) -> list[Node]:
            sets = self._region.sets
            nodes = copied(loop.children, sets.within(row, low, end))
            place = Linear.of(strip) * rows + row - shift
            for statement in leaves(*nodes):
                statement.substitute(sets, {loop.variable: place}, {loop.variable: row})
                statement.variables.insert(statement.variables.index(row), strip)
            return nodes

        inside = Loop(row, part(first, 0, 0, rows) + part(second, lag, 2 * lag, rows))
        seams = Loop(row, part(second, lag, 0, 2 * lag))
        return [Loop(strip, [inside], Order.PARALLEL), Loop(strip, [seams], Order.PARALLEL)]


def _as_sweep(node: Node) -> Loop | None:
    """A parallel loop over rows, with only flat parallel loops along them inside."""
    if not isinstance(node, Loop) or node.order is not Order.PARALLEL:
        return None
    inner, statements = loops_in(*node.children), leaves(node)
    is_flat = all(each.order is Order.PARALLEL and not loops_in(*each.children) for each in inner)
    is_plain = all(a.linear is not None and not s.loops for s in statements for a in s.accesses)
    is_along = all(outwardness(leaves(each), each.variable) < 0 for each in inner)
    return node if inner and is_flat and is_plain and is_along else None
