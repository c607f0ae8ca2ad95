"""`raise` and `assert`. Python itself builds the exception, from values that compiled code gives.

The statement is kept as source text, in which a name stands for each part that was compiled. If all
those are numbers, it is the message of an `lw.check`, which costs a loop nothing until it fails.
Otherwise a call-out runs it.
"""

from __future__ import annotations

import ast
import builtins
import copy
import sys
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from loopwright.errors import NeedsInterpreter, UnsupportedError
from loopwright.frontend.containers.errors import Caught, rethrow
from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.syntax.expressions import Expressions
from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Diverges, Emitter
from loopwright.frontend.types.kinds import category, is_complex, is_inexact
from loopwright.frontend.types.values import Constant, Item, Scalar, Tuple, Union
from loopwright.ir.attributes import UNIT, Attribute
from loopwright.ir.core import Value
from loopwright.ir.dialects import lw
from loopwright.ir.types import F64, INDEX
from loopwright.runtime import errstate
from loopwright.runtime.callbacks import run_raise
from loopwright.runtime.layout import MAX_DETAILS

#: Python can evaluate these from their operands alone, in order.
_STRICT = (ast.Call, ast.Attribute, ast.Subscript, ast.BinOp, ast.Dict, ast.Set)
#: Text and containers, which are left to Python without a try.
_LITERAL = (ast.Constant, ast.JoinedStr, ast.FormattedValue, ast.Tuple, ast.List, ast.Starred)
_OF_NUMPY = {
    np.linalg.LinAlgError: "numpy.linalg.LinAlgError",
    np.exceptions.AxisError: "numpy.exceptions.AxisError",
}
_QUIET = (*errstate.QUIET, None)


def raise_statement(t: Expressions, node: ast.Raise) -> NoReturn:
    if node.exc is None:
        t.b.refuse("A bare `raise` must be inside its `except`", 'write `raise ValueError("why")`')
    parts = _Parts(t)
    raised = parts.operands(node.exc) if isinstance(node.exc, ast.Call) else parts.visit(node.exc)
    cause = node.cause and parts.visit(node.cause)
    t.locate(node)
    if isinstance(node.exc, ast.Name) and not cause and isinstance(parts.items[0], Caught):
        rethrow(t.b, parts.items[0])
    _raise(t.b, ast.Raise(raised, cause), parts.items)


def assertion(t: Expressions, node: ast.Assert) -> None:
    def fail() -> NoReturn:
        parts = _Parts(t)
        kind = parts.name(Constant(AssertionError))
        message = [parts.visit(node.msg)] if node.msg else []
        t.locate(node)
        _raise(t.b, ast.Raise(ast.Call(kind, message, [])), parts.items)

    if not sys.flags.optimize:
        t.fork(t.condition(node.test), t.knowing(node.test, True, lambda: None), fail)


class _Parts(ast.NodeTransformer):
    """Compiles the largest parts of an expression that it can, and puts names in their places."""

    def __init__(self, t: Expressions) -> None:
        self._t = t
        self.items: list[Item] = []

    def visit(self, node: ast.AST) -> ast.expr:
        if not isinstance(node, ast.expr) or isinstance(node, _LITERAL) or _may_build_text(node):
            return self.operands(node)
        try:
            with self._t.b.aside() as block:
                item = self._t.b.force(self._t.value(node))
        except UnsupportedError:
            if not isinstance(node, _STRICT):
                raise
            return self.operands(node)
        self._t.b.splice(block)
        return self.name(item)

    def operands(self, node: ast.AST) -> ast.expr:
        """A copy of `node` that is left to Python, with its operands visited."""
        copied = copy.copy(node)
        for field, value in ast.iter_fields(node):
            setattr(copied, field, copy.copy(value) if isinstance(value, list) else value)
        return self.generic_visit(copied)  # type: ignore[return-value]

    def name(self, item: Item) -> ast.expr:
        self.items.append(item)
        return ast.parse(f"values[{len(self.items) - 1}]", mode="eval").body


def _may_build_text(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, ast.Add() | ast.Mod() | ast.Mult(), _) if isinstance(left, ast.Name):
            return True
        case ast.BinOp(left, _, right):
            return _may_build_text(left) or _may_build_text(right)
        case ast.Call(ast.Name("str" | "repr" | "format")):
            return True
        case ast.Call(ast.Attribute(_, "format" | "join")) | ast.Attribute(_, "format" | "join"):
            return True
    return isinstance(getattr(node, "value", None), str) or isinstance(node, ast.JoinedStr)


def _raise(b: Emitter, statement: ast.Raise, items: Sequence[Item]) -> NoReturn:
    source, details = ast.unparse(statement), list[Value]()
    kind = items[0] if items else None
    if kind and (error := error_named(b, kind)) is not None:
        values = [_spelled(b, item, details) for item in items[1:]]
        if None not in values and len(details) <= MAX_DETAILS:
            message = f"values = [error, {', '.join(map(str, values))}]\n{source}"
            attributes: dict[str, Attribute] = {"error": error, "message": message}
            b.insert(lw.CheckOp([b.boolean(False), *details], (), attributes | {"code": UNIT}))
            raise Diverges
    call_python(b, run_raise, [Constant(source), *items], {})
    b.fail("SystemError", "the statement did not raise")


def _is_builtin(value: object) -> bool:
    return getattr(builtins, getattr(value, "__name__", ""), Ellipsis) is value


def error_named(b: Emitter, kind: Item) -> str | int | None:
    """What an `lw.check` calls this class; `None` if it cannot be found again."""
    if not (isinstance(kind, Constant) and isinstance(kind.value, type)):
        return None
    if _is_builtin(kind.value) or kind.value in _OF_NUMPY:
        return _OF_NUMPY.get(kind.value, kind.value.__name__)
    return None if kind.path is None else globals_of(b).exception(kind.path)


def _spelled(b: Emitter, item: Item, details: list[Value]) -> str | None:
    """Source text that rebuilds `item` from the details of a check; `None` if there is none."""

    def detail(value: Value, is_real: bool = False, signed: bool = True) -> str:
        details.append(b.convert(value, F64 if is_real else INDEX, signed=signed))
        return f"details[{len(details) - 1}]"

    match item:
        case Scalar(kind, _, constant) if kind is int and constant is not None:
            return repr(constant)
        case Scalar(kind) if not item.is_long:
            parts = [
                detail(part, is_inexact(kind), category(kind) == "i") for part in b.parts(item)
            ]
            number = f"complex({', '.join(parts)})" if is_complex(kind) else parts[0]
            number += " % 2**64" * (kind is np.uint64)
            return f"{'np.' * item.is_numpy}{kind.__name__}({number})"
        case Constant(value) if value is None or type(value) in (str, bytes):
            return repr(value)
        case Constant(value) if _is_builtin(value):
            return str(value.__name__)
        case Tuple(items, None):
            texts = [_spelled(b, part, details) for part in items]
            return None if None in texts else f"({''.join(f'{text}, ' for text in texts)})"
        case Union(members, tests):
            texts = [_spelled(b, member, details) for member in members]
            pairs = zip(texts, tests, strict=False)
            choices = "".join(f"{text} if {detail(test)} else " for text, test in pairs)
            return None if None in texts else f"({choices}{texts[-1]})"
    return None


def only_silences_warnings(t: Expressions, items: Sequence[ast.withitem]) -> bool:
    """Whether this is `with np.errstate(...="ignore")`, which compiled code has no need of."""
    for item in items:
        call = item.context_expr
        if item.optional_vars or not isinstance(call, ast.Call):
            return False
        function = t.value(call.func)
        if not (isinstance(function, Constant) and function.value is np.errstate):
            return False
        settings = t.values([keyword.value for keyword in call.keywords])
        is_known = not call.args and all(
            each.arg in ("all", *np.geterr()) for each in call.keywords
        )
        if not (is_known and all(isinstance(x, Constant) and x.value in _QUIET for x in settings)):
            raise NeedsInterpreter.for_float_errors(t.b.place, t.b.caller)
    return True
