"""Makes a function of a loop or a few statements, from their own lines."""

from __future__ import annotations

import ast
import enum
from collections.abc import Sequence
from dataclasses import dataclass
from types import FunctionType

from loopwright import source
from loopwright.dispatch.converting import CONVERT
from loopwright.dispatch.recompiling import only_function
from loopwright.dispatch.splitting import names
from loopwright.errors import Place, UnsupportedError
from loopwright.frontend.syntax.parsing import Definition
from loopwright.frontend.syntax.variables import contains

_MARK = "_loopwright_finished"
_UNMOVABLE = (
    *(ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal, ast.Del, ast.Import, ast.ImportFrom),
    ast.ClassDef,
)


class Mark(enum.Enum):
    #: The first item of the result of a loop that did not `return`.
    FINISHED = enum.auto()
    #: The value of a variable that the loop did not assign.
    UNCHANGED = enum.auto()


@dataclass(frozen=True)
class Outlined:
    """`function` takes the `inputs` and then the `marks`, and gives a mark and the `outputs`."""

    function: FunctionType
    inputs: list[str]
    outputs: list[str]
    marks: tuple[Mark, ...]


def place_of(definition: Definition, loop: ast.stmt) -> Place:
    return Place(definition.file, loop.lineno, definition.lines[loop.lineno - 1], loop.col_offset)


def outline(
    owner: FunctionType,
    definition: Definition,
    run: Sequence[ast.stmt],
    live: set[str],
    is_guarded: bool,
) -> Outlined:
    """`live` may be read afterwards. If it `is_guarded`, that may also be after an exception."""
    code, written, needed = owner.__code__, names.assigned(run), names.exposed(run)
    inputs = sorted(needed & {*code.co_varnames, *code.co_cellvars, *code.co_freevars})
    outputs = sorted(written & live)
    cause, loop, orelse = "", run[0], getattr(run[0], "orelse", ())
    if any(isinstance(node, _UNMOVABLE) for node in ast.walk(loop)):
        cause = "This loop has a statement, such as `yield` or `del`, that ties it to its function"
    elif contains(orelse, ast.Break) or contains(orelse, ast.Continue):
        cause = "The `else` of this loop leaves the loop around it"
    elif shared := written & names.shared(definition.node, loop):
        cause = f"This loop assigns `{min(shared)}`, which another scope uses"
    elif names.handled(run).intersection(outputs):
        cause = "An `except` in this loop unbinds a name that is used afterwards"
    elif CONVERT in needed:
        cause = "This loop assigns or returns a value of a declared type"
    elif is_guarded and outputs:
        cause = f"This loop assigns `{outputs[0]}`, which may be read after an exception"
    if cause:
        rewrite = "move the loop into a function of its own"
        raise UnsupportedError(cause, rewrite, place_of(definition, loop))
    others = [name for name in outputs if name not in inputs]
    own = definition.lines[loop.lineno - 1 : run[-1].end_lineno]
    lines = [
        *["\n"] * (loop.lineno - 2),
        f"def {definition.node.name}({', '.join([*inputs, *others, _MARK])}):\n",
        *(line.rstrip("\n") + "\n" for line in own),
        f"{own[0][: loop.col_offset]}return {', '.join([_MARK, *outputs])},\n",
    ]
    function = FunctionType(only_function("".join(lines), definition.file), owner.__globals__)
    source.attach(function, source.Source(definition.file, lines))
    return Outlined(function, inputs, outputs, (*[Mark.UNCHANGED] * len(others), Mark.FINISHED))
