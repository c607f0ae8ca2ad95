"""Generator expressions, as the arguments of `sum`, `min`, `max`, `any` and `all`."""

from __future__ import annotations

import ast
import copy
from dataclasses import replace
from types import FunctionType
from typing import Any

from loopwright.frontend.syntax.frames import Generator, LocalFunction
from loopwright.frontend.syntax.variables import assigned_in
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.values import NONE, Constant, Item
from loopwright.runtime.boundary import Step


def consume(b: Emitter, iterable: Item, function: Any, *arguments: Item) -> Item:
    """Call a library function that has one loop, over its first parameter.

    A generator's own loops take the place of that one, in a function local to the user's.
    """
    if not (isinstance(iterable, Constant) and isinstance(iterable.value, Generator)):
        return b.inline(function, iterable, *arguments)
    generator, frame = iterable.value.node, iterable.value.frame
    node, outside = _transplanted(b, function, generator)
    at, loop = next((at, s) for at, s in enumerate(node.body) if isinstance(s, ast.For))

    def placed(statement: ast.stmt) -> list[ast.stmt]:
        return [ast.copy_location(statement, generator)]

    body = placed(ast.Assign([loop.target], generator.elt)) + loop.body
    for clause in reversed(generator.generators):
        for test in reversed(clause.ifs):
            body = placed(ast.If(test, body, []))
        body = placed(ast.For(clause.target, clause.iter, body, []))
    node.body[at : at + 1] = body
    local = LocalFunction(replace(frame.definition, node=node), frame, outside)
    return b.unit.call(b, Constant(local), [NONE, *arguments], {})


def _transplanted(
    b: Emitter, function: FunctionType, place: ast.expr
) -> tuple[ast.FunctionDef, dict[str, Item]]:
    """A copy whose names cannot meet the user's, and the values of the globals that it reads."""
    node = copy.deepcopy(b.unit.definition(function, None).node)
    own = {*assigned_in(node.body), *(parameter.arg for parameter in node.args.args)}
    outside: dict[str, Item] = {}
    for parameter in node.args.args:
        parameter.arg = f"<{parameter.arg}>"
    for inner in (inner for statement in node.body for inner in ast.walk(statement)):
        ast.copy_location(inner, place)
        if isinstance(inner, ast.Name):
            if inner.id not in own:
                step = Step("global", inner.id)
                outside[f"<{inner.id}>"] = b.unit.globals.look_up(b, function, None, step)
            inner.id = f"<{inner.id}>"
    return ast.copy_location(node, place), outside
