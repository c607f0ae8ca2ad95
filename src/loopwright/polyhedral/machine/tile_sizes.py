"""How large the tiles of a wavefront are, decided at run time from the lengths of the loops."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.context import PassContext
from loopwright.ir.builder import Builder, Operand
from loopwright.ir.core import Value
from loopwright.ir.types import F64, INDEX, byte_size
from loopwright.polyhedral.model.expressions import Expressions, Span
from loopwright.polyhedral.model.region import Region, Statement
from loopwright.polyhedral.model.tree import hottest

#: A parallelogram is this many times as wide as it is high.
ASPECT = 8
#: The width of a tile that takes everything.
_WHOLE = 2.0**39
#: The least number of instances that are worth a diamond, and a parallelogram.
_DIAMOND, _PARALLELOGRAM = 60_000.0, 8192.0
#: A diamond of fewer rows would hardly use any of them twice.
_FEWEST_ROWS = 16.0
#: With fewer elements than this across, its loops would be too short for vectors.
_SHORTEST_RUN = 2048.0
#: A diamond may fill this many first-level caches, which is a part of the second.
_CACHES = 16
#: How many tiles a front should have for each thread, and in a recurrence.
_FOR_EACH_THREAD, _IN_A_FRONT = 3.0, 8.0


class TileSizes:
    """Computes the half-width of a wavefront's tiles in the region's preamble.

    `rows` is the variable of the main loop, and `time` that of the one around it, if any.
    """

    def __init__(
        self,
        region: Region,
        context: PassContext,
        statements: Sequence[Statement],
        time: str | None,
        rows: str,
        fixed: Sequence[str],
    ) -> None:
        self._b = Builder(region.preamble, location=region.location)
        self._context, self._statements = context, statements
        x, hot = Expressions(self._b, region.symbols), hottest(statements)

        def count(variables: Sequence[str]) -> Value:
            spans = (Span.overall(region, hot.domain, name) for name in variables)
            return self._most(x.volume(spans), 1.0)

        self._rows, self._steps = count([rows]), count([time] if time else [])
        self._row = count([name for name in hot.variables if name not in (*fixed, time, rows)])

    def half_diamond(self) -> Value:
        b, arrays = self._b, {each for s in self._statements for each in s.buffers if each.rank}
        deepest = max(each.rank for each in arrays)
        size = sum(byte_size(each.element) for each in arrays if each.rank == deepest)
        cached = self._over(_CACHES * self._context.target.level1 / size, self._row)
        width = self._most(cached, _FEWEST_ROWS)
        if self._context.options.parallel:
            threads = b.convert(b.value("lw.thread_count", (), INDEX), F64)
            share = self._over(self._rows, b.binary("mulf", threads, _FOR_EACH_THREAD))
            width = b.binary("minnumf", width, share)
        # One that is `width` rows wide is about half as many sweeps high, if there are so many.
        each = self._over(_DIAMOND, self._row)
        least = self._most(
            b.math("sqrt", b.binary("mulf", each, 2.0)), self._over(each, self._steps)
        )
        width = self._most(self._most(width, least), self._over(_SHORTEST_RUN, self._row))
        return self._half(width, b.compare("olt", width, self._rows))

    def half_parallelogram(self) -> Value:
        b = self._b
        least = b.math("sqrt", self._over(_PARALLELOGRAM * ASPECT, self._row))
        even = self._over(self._rows, _IN_A_FRONT)
        width = self._most(b.binary("minnumf", even, b.binary("mulf", least, 4.0)), least)
        width = self._most(width, float(ASPECT))
        across = b.binary("minnumf", self._rows, b.binary("mulf", self._steps, ASPECT / 2))
        return self._half(width, b.compare("olt", b.binary("mulf", width, 3.0), across))

    def _half(self, width: Value, pays: Value) -> Value:
        b = self._b
        if self._context.options.stress:
            return b.constant(ASPECT // 2)
        half = b.binary("mulf", b.select(pays, width, _WHOLE), 0.5)
        return b.convert(self._most(half, 1.0), INDEX)

    def _most(self, left: Operand, right: Operand) -> Value:
        return self._b.binary("maxnumf", left, right)

    def _over(self, top: Operand, bottom: Operand) -> Value:
        return self._b.binary("divf", top, bottom)
