"""MLIR's affine maps and sets, as attributes. `str` gives their spelling."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

#: How tightly each operator binds.
PRECEDENCE = {"+": 1, "-": 1, "*": 2, "floordiv": 2, "ceildiv": 2, "mod": 2}


@dataclass(frozen=True)
class Input:
    """Dimension or symbol number `position`."""

    is_symbol: bool
    position: int

    def __str__(self) -> str:
        return f"{'s' if self.is_symbol else 'd'}{self.position}"


@dataclass(frozen=True)
class Formula:
    """A binary affine expression. `depth` is the height of its tree."""

    operator: str
    left: Expression
    right: Expression
    depth: int = 1


Expression: TypeAlias = int | Input | Formula


@dataclass(frozen=True)
class AffineMap:
    """An `affine_map`. Its inputs are the dimensions, and then the symbols."""

    dimensions: int
    symbols: int
    results: tuple[Expression, ...]

    @property
    def inputs(self) -> list[Input]:
        counts = (False, self.dimensions), (True, self.symbols)
        return [Input(is_symbol, at) for is_symbol, count in counts for at in range(count)]

    @property
    def header(self) -> str:
        names = [str(each) for each in self.inputs]
        dimensions, symbols = names[: self.dimensions], names[self.dimensions :]
        return f"({', '.join(dimensions)})" + (f"[{', '.join(symbols)}]" if symbols else "")

    def __str__(self) -> str:
        return f"affine_map<{self.header} -> ({', '.join(map(spelled, self.results))})>"


@dataclass(frozen=True)
class AffineSet:
    """An `affine_set`: each result of `sides` is `== 0` if `equalities` says so, or else `>= 0`."""

    sides: AffineMap
    equalities: tuple[bool, ...]

    def __str__(self) -> str:
        pairs = zip(self.sides.results, self.equalities, strict=True)
        tests = (f"{spelled(side)} {'==' if is_equal else '>='} 0" for side, is_equal in pairs)
        return f"affine_set<{self.sides.header} : ({', '.join(tests)})>"


def spelled(expression: Expression, name: Callable[[Input], str] = str, around: int = 0) -> str:
    """The expression as text, in brackets if its precedence is lower than `around`."""
    if not isinstance(expression, Formula):
        return name(expression) if isinstance(expression, Input) else str(expression)
    own = PRECEDENCE[expression.operator]
    left, right = spelled(expression.left, name, own), spelled(expression.right, name, own + 1)
    text = f"{left} {expression.operator} {right}"
    return f"({text})" if own < around else text
