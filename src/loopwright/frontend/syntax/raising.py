"""`raise` and `assert`, and their messages."""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from loopwright.frontend.syntax.expressions import Expressions
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import escaped
from loopwright.frontend.types.kinds import level
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.values import Constant, Item, Scalar, Tuple, members_of
from loopwright.ir.core import Value
from loopwright.runtime.layout import MAX_DETAILS


def raise_statement(t: Expressions, node: ast.Raise) -> NoReturn:
    b, raised = t.b, node.exc
    arguments = raised.args if isinstance(raised, ast.Call) else []
    kind = raised and t.value(raised.func if isinstance(raised, ast.Call) else raised)
    t.locate(node)
    is_class = isinstance(kind, Constant) and isinstance(kind.value, type)
    is_simple = not (arguments[1:] or getattr(raised, "keywords", None) or node.cause)
    if not (isinstance(kind, Constant) and is_class and is_simple):
        b.refuse("Only a class with one message can be raised", 'write `raise ValueError("why")`')
    if not issubclass(kind.value, BaseException):
        b.fail("TypeError", "exceptions must derive from BaseException")
    error: str | int = kind.value.__name__
    if getattr(builtins, kind.value.__name__, None) is not kind.value:
        error = b.unit.globals.exception(kind.path or ())
    _fail(t, node, error, arguments[0] if arguments else None)


def assertion(t: Expressions, node: ast.Assert) -> None:
    if not sys.flags.optimize:
        holds = t.condition(node.test)
        t.fork(holds, lambda: None, lambda: _fail(t, node, "AssertionError", node.msg))


def _fail(t: Expressions, node: ast.stmt, error: str | int, message: ast.expr | None) -> NoReturn:
    details: list[Value] = []
    template = _template(t, message, details) if message else ""
    t.locate(node)
    t.b.fail(error, template, *details)


def _template(t: Expressions, node: ast.expr, details: list[Value]) -> str:
    """What cannot be formatted at run time is shown as it was written."""
    match node:
        case ast.JoinedStr(parts):
            return "".join(_template(t, part, details) for part in parts)
        case ast.FormattedValue(value, _, ast.JoinedStr([ast.Constant(str(spec))])):
            return _shown(t, t.value(value), spec, details) or escaped(ast.unparse(value))
        case ast.FormattedValue(value):
            return _shown(t, t.value(value), "", details) or escaped(ast.unparse(value))
        case ast.BinOp(left, ast.Add(), right):
            return _template(t, left, details) + _template(t, right, details)
        case ast.Call(ast.Name("str" | "repr"), [value]):
            return _template(t, value, details)
        case ast.BinOp(ast.Constant(str()), ast.Mod()) | ast.Call(ast.Attribute(ast.Constant())):
            return escaped(ast.unparse(node))
    return _shown(t, t.value(node), "", details) or escaped(ast.unparse(node))


def _shown(t: Expressions, item: Item, spec: str, details: list[Value]) -> str | None:
    b = t.b
    if isinstance(item, Constant):
        return escaped(str(item.value))
    if isinstance(item, Tuple):
        parts = [_shown(t, part, "", details) or "..." for part in item.items]
        return f"({', '.join(parts)}{',' * (len(parts) == 1)})"
    levels = [level(each.kind) if isinstance(each, Scalar) else 3 for each in members_of(item)]
    if max(levels) > 2 or len(details) == MAX_DETAILS:
        return None
    kind = float if max(levels) == 2 else int
    number = dispatch(b, lambda each: casts.cast(b, each, kind), item)
    assert isinstance(number, Scalar)
    details.append(b.single(number))
    try:
        format(kind(), spec)
    except ValueError:
        spec = ""
    return "{}" if "{" in spec or "}" in spec else f"{{:{spec}}}"


def only_silences_warnings(t: Expressions, items: Sequence[ast.withitem]) -> bool:
    """Whether this is `with np.errstate(...="ignore")`, which compiled code has no need of."""
    for item in items:
        call = item.context_expr
        if item.optional_vars or not isinstance(call, ast.Call):
            return False
        function = t.value(call.func)
        settings = {ast.unparse(keyword.value) for keyword in call.keywords}
        if not (isinstance(function, Constant) and function.value is np.errstate):
            return False
        if not settings <= {"'ignore'", "'warn'"}:
            return False
    return True
