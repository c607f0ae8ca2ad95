"""Makes a function that CPython runs tell the stopwatch which of its lines is running.

before              after
def f(items):       def f(items):
    for x in items:     with meter:
        g(x)                cursor[0] = tally of line 2
                            for x in items:
                                cursor[0] = tally of line 3
                                g(x)
                                cursor[0] = tally of line 2
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable
from functools import cache
from typing import Any

from loopwright.runtime.meters import Activity, Meter, Work

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def with_marks(
    body: list[ast.stmt], file: str, meter: Meter, named: Callable[[object], str]
) -> list[ast.stmt]:
    """A copy of a function's body. `named` gives a name by which that can refer to an object."""
    cursor = named(meter.stopwatch.state)

    @cache
    def tally(line: int) -> int:
        return meter.tally({Work((file, line), Activity.CPYTHON): 1.0})

    def mark(statement: ast.stmt) -> Any:
        return _parsed(f"{cursor}[0] = {tally(statement.lineno)}", statement)

    def block(statements: list[ast.stmt], line: int = 0) -> list[ast.stmt]:
        """The cursor is at `line` when it begins."""
        result: list[ast.stmt] = []
        for each in statements:
            result += [mark(each)] * (each.lineno != line) + [marked(each)]
            line = 0 if hasattr(each, "body") or hasattr(each, "cases") else each.lineno
        return result

    def marked(node: Any) -> Any:
        new = copy.copy(node)
        for field, value in () if isinstance(node, _SCOPES) else ast.iter_fields(node):
            if field in ("body", "orelse", "finalbody"):
                is_first = isinstance(node, ast.If | ast.Try) and field == "body"
                setattr(new, field, block(value, node.lineno if is_first else 0))
            elif field in ("handlers", "cases"):
                setattr(new, field, list(map(marked, value)))
        if isinstance(node, ast.For | ast.While):
            new.body.append(mark(node))
        return new

    whole = _parsed(f"with {named(meter)}: pass", body[0])
    whole.body = block(body)
    return [whole]


def _parsed(text: str, at: ast.stmt) -> Any:
    (statement,) = ast.parse(text).body
    for node in ast.walk(statement):
        ast.copy_location(node, at)
    return statement
