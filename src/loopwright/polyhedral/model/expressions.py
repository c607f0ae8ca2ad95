"""Linear expressions, sets and bounds as IR."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.types import F64
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Region
from loopwright.polyhedral.model.sets import Aff, Set, as_fraction, inequalities, only


@dataclass(frozen=True)
class Span:
    """The values of a variable in a set lie between these bounds of some convex piece of it.

    Each bound is an expression that is non-negative there.
    """

    variable: str
    pieces: Sequence[Sequence[Linear]]

    @classmethod
    def of(cls, points: Set, variable: str) -> Span:
        pieces = [
            [b for b in inequalities(piece) if b[variable]] for piece in points.get_basic_sets()
        ]
        return cls(variable, pieces)

    @classmethod
    def overall(cls, region: Region, points: Set, variable: str) -> Span:
        """In terms of the region's symbols alone, whatever the other variables are."""
        values = only(points, {variable, *region.symbols})
        return cls.of(values.gist(region.context).coalesce(), variable)


class Expressions:
    """Builds the IR for linear expressions, conditions and loop bounds.

    `values` holds the symbols and loop variables, outermost first. `aliases` are expressions.
    """

    def __init__(self, b: Builder, symbols: dict[str, Value]) -> None:
        self.b = b
        self.values = dict(symbols)
        self.aliases: dict[str, Linear] = {}

    def linear(self, expression: Linear) -> Value:
        """Outer terms are added first, so that their sum can leave the inner loops."""
        b, order = self.b, list(self.values)
        expression = expression.substitute(self.aliases)
        terms = sorted(expression.terms, key=lambda term: order.index(term[0]))
        parts = [self.values[name] if f == 1 else b.mul(self.values[name], f) for name, f in terms]
        if expression.constant or not parts:
            parts.append(b.constant(expression.constant))
        return reduce(b.add, parts)

    def condition(self, points: Set) -> Value:
        b, pieces = self.b, []
        for piece in points.compute_divs().get_basic_sets():
            constraints = piece.get_constraints()
            tests = [
                b.compare("eq" if c.is_equality() else "sge", self._floor(c.get_aff()), 0)
                for c in constraints
            ]
            pieces.append(b.all_of(tests))
        return b.any_of(pieces)

    def _floor(self, expression: Aff) -> Value:
        linear, floors, divisor = as_fraction(expression)
        b, total = self.b, self.linear(linear)
        for factor, inner in floors:
            total = b.add(total, b.mul(self._floor(inner), factor))
        return total if divisor == 1 else b.binary("floordivsi", total, divisor)

    def bounds(self, span: Span) -> tuple[Value, Value]:
        """The first value, and one beyond the last."""
        b, name = self.b, span.variable

        def side(rising: bool, tightest: str, loosest: str) -> Value:
            ends = [
                [self.end(e, name) for e in piece if (e[name] > 0) == rising]
                for piece in span.pieces
            ]
            tight = [reduce(partial(b.binary, tightest), some) for some in ends]
            return reduce(partial(b.binary, loosest), tight) if tight else b.constant(0)

        return side(True, "maxsi", "minsi"), side(False, "minsi", "maxsi")

    def volume(self, spans: Iterable[Span], factor: float = 1) -> Value:
        """The number of points in a box, times `factor`. It is a float, so it cannot overflow."""
        b = self.b
        lengths = (
            b.binary("maxsi", b.sub(end, first), 0) for first, end in map(self.bounds, spans)
        )
        floats = [b.convert(length, F64) for length in lengths]
        return reduce(partial(b.binary, "mulf"), floats, b.constant(factor, F64))

    def end(self, bound: Linear, name: str) -> Value:
        """The first value that a lower bound allows, or the first that an upper one does not."""
        factor = bound[name]
        rest = bound - Linear.of(name) * factor
        top = rest * -1 + (factor - 1) if factor > 0 else rest - factor
        value = self.linear(top)
        return value if abs(factor) == 1 else self.b.binary("floordivsi", value, abs(factor))
