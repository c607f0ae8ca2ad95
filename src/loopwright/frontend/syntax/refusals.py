"""The parts of Python that are not compiled, each with what to write instead."""

from __future__ import annotations

import ast
from typing import NoReturn

from loopwright.frontend.types.emitter import Emitter

_IMPORT = "`import` inside a compiled function is not supported", "import at the top of the file"
_YIELD = "`yield` must be a statement of its own", "hand values to the generator as arguments"
_SYNTAX: dict[type, tuple[str, str]] = {
    ast.Import: _IMPORT,
    ast.ImportFrom: _IMPORT,
    ast.Yield: _YIELD,
    ast.YieldFrom: _YIELD,
    ast.With: ("`with` is not supported", "put the `with` around the call of this function"),
    ast.Match: ("`**` in a pattern is not supported", "match the keys, and use the dict itself"),
    ast.ClassDef: ("A class cannot be defined here", "define it at the top level"),
    ast.Global: ("A global cannot be assigned", "return the value, or store it in an array"),
    ast.Nonlocal: ("A variable from outside cannot be assigned", "keep it in an array or a list"),
    ast.FunctionDef: ("A local function cannot be decorated", "define it at the top level"),
}


def refuse_syntax(b: Emitter, node: ast.AST) -> NoReturn:
    general = "This syntax is not supported", "move it out of the compiled function"
    b.refuse(*_SYNTAX.get(type(node), general))
