"""Reads affine expressions, and the maps and sets that are made of them."""

from __future__ import annotations

import re
from collections.abc import Callable

from loopwright.ir.affine_maps import PRECEDENCE, AffineMap, AffineSet, Expression, Formula, Input
from loopwright.ir.text.scanner import INTEGER, WORD, Scanner

_OPERATOR = re.compile(r"[+*]|-(?!>)|(?:floordiv|ceildiv|mod)\b")
_COMPARISON = re.compile(r"[<>=]=")


class AffineReader:
    """A precedence-climbing parser. `input_` reads whatever stands for a dimension or a symbol."""

    def __init__(self, scanner: Scanner, input_: Callable[[], Input]) -> None:
        self._scanner, self._input = scanner, input_

    def expression(self, least: int = 1) -> Expression:
        """Up to the first operator that binds less tightly than `least`."""
        scanner, left = self._scanner, self._operand()
        while PRECEDENCE.get(operator := scanner.peek(_OPERATOR), 0) >= least:
            start = scanner.position
            scanner.match(_OPERATOR)
            right = self.expression(PRECEDENCE[operator] + 1)
            if operator == "*" and _has_dimension(left) and _has_dimension(right):
                raise scanner.error("a product of two dimensions is not affine", start)
            if operator.isalpha() and _has_dimension(right):
                raise scanner.error(f"'{operator}' by a dimension is not affine", start)
            left = self.formula(operator, left, right)
        return left

    def formula(self, operator: str, left: Expression, right: Expression) -> Formula:
        depth = 1 + max(each.depth if isinstance(each, Formula) else 0 for each in (left, right))
        self._scanner.reach(depth)
        return Formula(operator, left, right, depth)

    def _operand(self) -> Expression:
        scanner, start = self._scanner, self._scanner.position
        if scanner.peek(INTEGER):
            if abs(number := scanner.integer()) >= 2**63:
                raise scanner.error("the number does not fit in an index", start)
            return number
        with scanner.nested():
            if scanner.take("-"):
                return self.formula("*", self._operand(), -1)
            if not scanner.take("("):
                return self._input()
            inner = self.expression()
        scanner.expect(")")
        return inner


def _has_dimension(expression: Expression) -> bool:
    if isinstance(expression, Formula):
        return _has_dimension(expression.left) or _has_dimension(expression.right)
    return isinstance(expression, Input) and not expression.is_symbol


def _header(scanner: Scanner) -> tuple[AffineReader, int, int]:
    """`(i, j)[n]`: a reader that knows these names, and how many there are of each kind."""
    names: dict[str, Input] = {}

    def declared(is_symbol: bool) -> None:
        start, name = scanner.position, scanner.token(WORD, "a name")
        if name in names:
            raise scanner.error(f"'{name}' is declared twice", start)
        names[name] = Input(is_symbol, len(names) - (dimensions if is_symbol else 0))

    def named() -> Input:
        start, name = scanner.position, scanner.token(WORD, "an affine expression")
        if name not in names:
            raise scanner.error(f"'{name}' is not declared", start)
        return names[name]

    dimensions = len(scanner.enclosed("()", lambda: declared(False)))
    if scanner.at("["):
        scanner.enclosed("[]", lambda: declared(True))
    return AffineReader(scanner, named), dimensions, len(names) - dimensions


def read_map(scanner: Scanner) -> AffineMap:
    """`(i)[n] -> (i + n)`."""
    reader, dimensions, symbols = _header(scanner)
    scanner.expect("->")
    return AffineMap(dimensions, symbols, tuple(scanner.enclosed("()", reader.expression)))


def read_set(scanner: Scanner) -> AffineSet:
    """`(i)[n] : (i >= 0, i <= n)`."""
    reader, dimensions, symbols = _header(scanner)

    def constraint() -> tuple[Expression, bool]:
        left = reader.expression()
        comparison = scanner.token(_COMPARISON, "'>=', '<=' or '=='")
        high, low = (left, reader.expression())[:: -1 if comparison == "<=" else 1]
        return high if low == 0 else reader.formula("-", high, low), comparison == "=="

    scanner.expect(":")
    constraints = scanner.enclosed("()", constraint)
    sides = AffineMap(dimensions, symbols, tuple(side for side, _ in constraints))
    return AffineSet(sides, tuple(is_equal for _, is_equal in constraints))
