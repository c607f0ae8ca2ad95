"""In a branch on `x is None`, the variable has only the types that the test leaves it."""

from __future__ import annotations

import ast

from loopwright.frontend.syntax.variables import contains
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.unions import tests_of
from loopwright.frontend.types.values import Item, Union, is_none


def facts_about_none(test: ast.expr, holds: bool) -> list[tuple[str, bool]]:
    """Names, each with whether it is `None`, given the truth of `test`."""
    match test:
        case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
            return [(name, holds == isinstance(op, ast.Is))]
        case ast.UnaryOp(ast.Not(), operand):
            return facts_about_none(operand, not holds)
        case ast.BoolOp(op, parts) if holds == isinstance(op, ast.And):
            if not contains([test], ast.NamedExpr):
                return [fact for part in parts for fact in facts_about_none(part, holds)]
    return []


def narrow(b: Emitter, item: Union, is_absent: bool) -> Item:
    pairs = zip(item.members, tests_of(b, item), strict=True)
    kept = [pair for pair in pairs if is_none(pair[0]) == is_absent]
    if len(kept) in (0, len(item.members)):
        return item
    members, tests = zip(*kept, strict=True)
    return Union(members, tests[:-1]) if members[1:] else kept[0][0]
