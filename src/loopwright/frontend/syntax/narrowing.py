"""In a branch on `x is None` or `isinstance`, a variable has only the types that are left."""

from __future__ import annotations

import ast
from collections.abc import Callable

from loopwright.frontend.syntax.variables import assigned_in, contains
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.states import State
from loopwright.frontend.types.unions import tests_of
from loopwright.frontend.types.values import Item, Union, is_none, members_of


def facts_about_types(test: ast.expr, holds: bool) -> list[tuple[str, ast.expr, bool]]:
    """Given the truth of `test`: names, each with a test of its type, and the truth of that."""
    match test:
        case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot()], [ast.Constant() | ast.Name()]):
            return [(name, test, holds)]
        case ast.Call(function, [ast.Name(name), kinds]) if not contains([kinds], ast.Call):
            is_test = (
                getattr(function, "id", "") == "isinstance"
                or getattr(function, "value", None) is isinstance
            )
            return [(name, test, holds)] if is_test else []
        case ast.Name(name) if holds:
            fact = ast.Compare(test, [ast.IsNot()], [ast.Constant(None)])
            return [(name, ast.fix_missing_locations(ast.copy_location(fact, test)), True)]
        case ast.UnaryOp(ast.Not(), operand):
            return facts_about_types(operand, not holds)
        case ast.BoolOp(op, parts) if holds == isinstance(op, ast.And):
            assigned = assigned_in([test])
            facts = (fact for part in parts for fact in facts_about_types(part, holds))
            return [fact for fact in facts if fact[0] not in assigned]
    return []


def narrow(b: Emitter, item: Union, is_kept: Callable[[Item], bool]) -> Item:
    kept = [pair for pair in zip(item.members, tests_of(b, item), strict=True) if is_kept(pair[0])]
    if len(kept) in (0, len(item.members)):
        return item
    members, tests = zip(*kept, strict=True)
    return Union(members, tests[:-1]) if members[1:] else kept[0][0]


def without_none(b: Emitter, item: Item) -> Item:
    return narrow(b, item, lambda x: not is_none(x)) if isinstance(item, Union) else item


def may_be_none(variables: State) -> set[str]:
    return {name for name, item in variables.items() if any(map(is_none, members_of(item)))}
