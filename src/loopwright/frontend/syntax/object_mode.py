"""`with objmode(x="float64"):`, whose block Python runs in a call-out."""

from __future__ import annotations

import ast
from collections import Counter
from typing import Any

from loopwright.frontend.syntax.expressions import Expressions
from loopwright.frontend.syntax.variables import assigned_in, contains
from loopwright.frontend.types.crossing import call_python, export
from loopwright.frontend.types.values import UNBOUND, Constant, Tuple, members_of
from loopwright.runtime import boundary
from loopwright.runtime.callbacks import run_block
from loopwright.stdlib import types
from loopwright.stdlib.hints import objmode, parallel_chunksize
from loopwright.stdlib.type_names import evaluate

_LEAVING = ast.Return | ast.Yield | ast.YieldFrom


def is_object_mode(t: Expressions, node: ast.With) -> bool:
    return _is_managed_by(t, node, objmode)


def is_chunk_size(t: Expressions, node: ast.With) -> bool:
    """Whether it is `with parallel_chunksize(n):`, whose block is compiled as it is."""
    return _is_managed_by(t, node, parallel_chunksize)


def _is_managed_by(t: Expressions, node: ast.With, kind: type) -> bool:
    head = node.items[0].context_expr
    manager = t.value(head.func if isinstance(head, ast.Call) else head)
    return len(node.items) == 1 and isinstance(manager, Constant) and manager.value is kind


def run_in_python(t: Expressions, node: ast.With) -> None:
    b, frame = t.b, t.frame
    keywords = getattr(node.items[0].context_expr, "keywords", [])
    outputs = {each.arg: _declared(t, each.value) for each in keywords}
    assigned, inside = assigned_in(node.body), _reads(node)
    outside = _reads(frame.definition.node) - inside
    if hidden := [name for name in assigned if name in outside and name not in outputs]:
        cause = f"`{hidden[0]}` is assigned in this block and read outside it"
        b.refuse(cause, f'declare its type, as in `objmode({hidden[0]}="float64")`')
    inputs = [name for name in inside if _has_value(t, name)]
    lines = ast.unparse(ast.Module(node.body, [])).splitlines()
    result = f"return ({''.join(f'{name}, ' for name in outputs)})"
    text = "\n    ".join([f"def block({', '.join(inputs)}):", *lines, result])
    if contains(node.body, _LEAVING) or not _compiles(text):
        b.refuse("This block is left in its middle", "set a flag in it, and test that afterwards")
    values = [frame.read(b, name) for name in inputs]
    for name, item in zip(inputs, values, strict=True):
        if any(isinstance(x, boundary.Object) for x in boundary.parts_of(export(b, item)[0])):
            b.refuse(f"This block would get a copy of `{name}`", "pass it numbers and arrays")
    wanted = boundary.Tuple(tuple(outputs.values()))
    given = [Constant(frame.function), Constant(text), Constant(wanted)]
    results = call_python(
        b, run_block, [*given, *values], {}, wanted, name="objmode", arbitrary=True
    )
    assert isinstance(results, Tuple)
    for name, item in zip(outputs, results.items, strict=True):
        t.bind(name, item)


def _reads(node: ast.AST) -> Counter[str]:
    updated = [x.target for x in ast.walk(node) if isinstance(x, ast.AugAssign)]
    names = (x for x in ast.walk(node) if isinstance(x, ast.Name))
    return Counter(x.id for x in names if isinstance(x.ctx, ast.Load) or x in updated)


def _has_value(t: Expressions, name: str) -> bool:
    if (owner := t.frame.owner(name)) is None:
        return name in t.frame.function.__code__.co_freevars
    return UNBOUND not in members_of(owner.variables.get(name, UNBOUND))


def _compiles(text: str) -> bool:
    """It does not if it has a `break` or a `continue` of a loop outside."""
    try:
        compile(text, "", "exec")
    except SyntaxError:
        return False
    return True


def _declared(t: Expressions, node: ast.expr) -> boundary.BoundaryType:
    given = t.value(node)
    type_ = given.value if isinstance(given, Constant) else None
    found = _boundary(evaluate(type_) if isinstance(type_, str) else type_)
    if found is None:
        t.b.refuse(
            f"`{ast.unparse(node)}` is not a type that a block can give",
            "declare a number, an array, a string or a tuple of those",
        )
    return found


def _boundary(type_: Any) -> boundary.BoundaryType | None:
    match type_:
        case types.Scalar(dtype):
            pythons = {"bool": bool, "int64": int, "float64": float, "complex128": complex}
            return boundary.Scalar(pythons.get(dtype.name, dtype.type))
        case types.Array(types.Scalar(dtype), ndim):
            return boundary.Array(dtype, ndim, None)
        case types.UnicodeType():
            return boundary.Text(str)
        case types.BaseTuple(items) if all(parts := [_boundary(each) for each in items]):
            return boundary.Tuple(tuple(filter(None, parts)))
    return None
