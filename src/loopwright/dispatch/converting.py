"""Writes the conversions that signatures and `locals=` ask for into a copy of the function.

The copy is plain Python, so it gives the same answer whether it is compiled or not.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any

from loopwright.dispatch.binding import parameter_names
from loopwright.dispatch.recompiling import editable, rewritten
from loopwright.errors import UnsupportedError
from loopwright.stdlib.declarations import Declared, Row, chosen, converted, converts, suits_python

if TYPE_CHECKING:
    from loopwright.frontend.syntax.parsing import Definition

CONVERT, _CHOOSE, _ROW = "_loopwright_convert", "_loopwright_choose", "_loopwright_signature"
_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ClassDef, ast.comprehension)


def converting(
    function: FunctionType, rows: Sequence[Row], variables: Mapping[str, Declared]
) -> FunctionType:
    """`variables` are named as in the code: `total`, or `self.total`."""
    if not (converts(tuple(rows)) or converts(tuple(variables.values()))):
        return function
    if (definition := _editable(function)) is None:
        return function
    node, converter = definition.node, _Converter(function, tuple(rows), variables)
    converter.generic_visit(node)
    node.body[:0] = [_placed(each, node.body[0]) for each in converter.prologue]
    return rewritten(function, definition, **{CONVERT: converted, _CHOOSE: chosen})


def with_whole_ranges(function: FunctionType) -> FunctionType:
    """The bounds of each `range` lose their fractions, as the kernels of Numba's ufuncs expect."""
    if "range" not in function.__code__.co_names or (definition := _editable(function)) is None:
        return function
    for part in list(ast.walk(definition.node)):
        if isinstance(part, ast.Call) and getattr(part.func, "id", None) == "range":
            part.args = [
                x if isinstance(x, ast.Starred) else _wrapped(x, "'int64'", True) for x in part.args
            ]
    return rewritten(function, definition, **{CONVERT: converted})


def _editable(function: FunctionType) -> Definition | None:
    """If there is none, the first call says why."""
    try:
        return editable(function)
    except UnsupportedError:
        return None


def _placed(new: Any, old: ast.AST) -> Any:
    for part in ast.walk(new):
        ast.copy_location(part, old)
    return new


def _wrapped(value: ast.expr, *arguments: object) -> ast.expr:
    text = f"{CONVERT}({', '.join(map(str, arguments))})"
    call: ast.Call = _placed(ast.parse(text, mode="eval").body, value)
    call.args.insert(0, value)
    return call


class _Converter(ast.NodeTransformer):
    def __init__(
        self, function: FunctionType, rows: tuple[Row, ...], variables: Mapping[str, Declared]
    ) -> None:
        names = parameter_names(function.__code__)
        self._variables = {name: each for name, each in variables.items() if converts(each)}
        self._by_python = suits_python((*rows, *variables.values()))
        columns = list(zip(*rows, strict=True)) or [(None,)] * (len(names) + 1)
        *parameters, self._result = [
            converts(each) and (repr(each[0]) if len(set(each)) == 1 else f"{_ROW}[{at}]")
            for at, each in enumerate(columns)
        ]
        if inspect.isgeneratorfunction(function):
            self._result = False
        lines = [f"{_ROW} = {_CHOOSE}({rows!r}, {', '.join(names)})"] * (len(set(rows)) > 1)
        for name, declared in zip(names, parameters, strict=True):
            if declared:
                lines.append(f"{name} = {CONVERT}({name}, {declared}, {self._holds(declared)})")
        lines += [self._conversion(name) for name in names if name in self._variables]
        self.prologue = ast.parse("\n".join(lines)).body

    def _holds(self, declared: object) -> bool:
        """Whether Python's numbers hold it."""
        return self._by_python or not any(x in str(declared) for x in ("float", "complex", _ROW))

    def _conversion(self, name: str) -> str:
        return f"{name} = {CONVERT}({name}, {self._variables[name]!r})"

    def _after(self, targets: Sequence[ast.expr], old: ast.stmt) -> list[ast.stmt]:
        """The conversions of the variables that are assigned."""
        stored = (
            ast.unparse(part)
            for target in targets
            for part in ast.walk(target)
            if isinstance(part, ast.Name | ast.Attribute) and isinstance(part.ctx, ast.Store)
        )
        lines = [self._conversion(name) for name in stored if name in self._variables]
        return [_placed(each, old) for each in ast.parse("\n".join(lines)).body]

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, _SCOPES):
            return node
        match node := self.generic_visit(node):
            case ast.Return(ast.expr() as value) if self._result:
                node.value = _wrapped(value, self._result, self._holds(self._result))
            case ast.NamedExpr(ast.Name(name), value) if name in self._variables:
                node.value = _wrapped(value, repr(self._variables[name]))
            case ast.Assign(targets):
                return [node, *self._after(targets, node)]
            case ast.AugAssign(target) | ast.AnnAssign(target, _, ast.expr()):
                return [node, *self._after([target], node)]
            case ast.For(target, iterable) if not self._is_counter(target, iterable):
                node.body[:0] = self._after([target], node)
        return node

    def _is_counter(self, target: ast.expr, iterable: ast.expr) -> bool:
        """The counter of a `range` stays what it is, so that its loop can be analysed."""
        is_range = isinstance(iterable, ast.Call) and ast.unparse(iterable.func).endswith("range")
        return is_range and "int" in str(self._variables.get(ast.unparse(target)))
