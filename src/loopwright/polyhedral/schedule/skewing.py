"""Skews a recurrence in two dimensions, so that the processor can overlap several rows."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.statements.graph import Kind
from loopwright.ir.dialects import arith
from loopwright.ir.types import FloatType
from loopwright.polyhedral.model.dependences import Dependence, Dependences
from loopwright.polyhedral.model.linear import Linear, later
from loopwright.polyhedral.model.region import Access, Home, Region, Statement, operation_cost
from loopwright.polyhedral.model.sets import meets
from loopwright.polyhedral.model.splitting import split_statement
from loopwright.polyhedral.model.tree import Loop, Node, Tile, moves

#: How many rows are in flight at once, normally and under stress.
_ROWS = 8, 3
#: Rows in flight cost as much for each element as waiting for this many additions in a row, and
#: twice that if a sum must follow them.
_LEAST_WAIT = 3


class Skewer:
    """Skews the inner of two `loops`, the only ones of its statements that are not yet placed."""

    def __init__(self, region: Region, dependences: Dependences, loops: Sequence[str]) -> None:
        self._region, self._dependences = region, dependences
        self._rows, self._columns = loops

    def run(self, group: list[Statement], found: list[Dependence], stress: bool) -> Tile | None:
        """What must see the elements row by row, as a sum must, follows each strip of rows."""
        region, rows, columns = self._region, self._rows, self._columns
        on_arrays = [each for each in found if each.buffer.home is not Home.SCALAR]
        wait = self._wait(on_arrays)
        least = 1 if stress else _LEAST_WAIT
        if wait < least:
            return None
        strict = [each for each in found if not region.is_order_free(each.buffer)]
        behind: list[Node] = []
        if not (factor := self._factor(strict)):
            pays = (stress or wait >= 2 * least) and self._factor(on_arrays)
            halves = self._without_sums(group, strict) if pays else None
            if halves is None:
                return None
            at = region.statements.index(group[0])
            region.statements[at : at + 1] = halves
            factor, group = self._factor(on_arrays), [halves[0]]
            behind = [Loop(rows, [Loop(columns, [halves[1]])])]
        front = region.fresh("v")
        skewed = Linear.of(front) - Linear.of(rows) * factor
        for statement in group:
            statement.substitute(region.sets, {columns: skewed}, {columns: front})
        wave = Loop(front, [Loop(rows, list(group), is_short=True)])
        return Tile(rows, region.fresh("v"), _ROWS[stress], [wave, *behind])

    def _wait(self, found: list[Dependence]) -> int:
        """How long each element waits for a float from another in its own row; 0 if it does not."""
        along = self._dependences.within(found, [self._rows])
        waits = (
            _latency(read, each.target)
            for each in self._dependences.carried(along, self._columns)
            if each.kind is Kind.RAW and isinstance(each.buffer.element, FloatType)
            for write, read in each.pairs
            if any(moves(index, self._columns) for index in write.indices)
            if meets(self._dependences.clash(each.source, each.target, write, read), each.points)
        )
        return max(waits, default=0)

    def _factor(self, found: list[Dependence]) -> int:
        """By how many columns each row must trail the one above; 0 if no few will do."""
        sets = self._region.sets
        down, across = (Linear.of(later(name)) - name for name in (self._rows, self._columns))
        for factor in (1, 2, 3):
            too_early = sets.below(0, down).intersect(sets.at_most(down * factor + across, 0))
            if not any(meets(each.points, too_early) for each in found):
                return factor
        return 0

    def _without_sums(
        self, group: list[Statement], found: list[Dependence]
    ) -> tuple[Statement, Statement] | None:
        """A lone statement in two: its work on arrays, and that on the scalars which it carries."""
        carried = {each.buffer for each in found if each.buffer.home is Home.SCALAR}
        if len(group) > 1:
            return None
        early, late = split_statement(
            self._region, group[0], [a.op for a in group[0].accesses if a.buffer in carried]
        )
        written = {access.buffer for access in early.writes if access.buffer.rank}
        is_apart = written.isdisjoint(late.buffers) and not any(a.buffer.rank for a in late.writes)
        return (early, late) if is_apart else None


def _latency(read: Access, statement: Statement) -> int:
    """From a load to the last store into its array, in additions. A comparison overlaps its use."""
    stores = {each.op for each in statement.writes if each.buffer is read.buffer}
    ready, last = {read.op.result: 0}, 1
    for op in statement.body.walk():
        if used := [ready[value] for value in op.operands if value in ready]:
            own = 0 if isinstance(op, arith.CompareOp) or op.IS_TERMINATOR else operation_cost(op)
            holder = op.parent_op if op.IS_TERMINATOR else op
            for result in holder.results if holder else ():
                ready[result] = max(ready.get(result, 0), max(used) + own)
            last = max(last, *used) if op in stores else last
    return last
