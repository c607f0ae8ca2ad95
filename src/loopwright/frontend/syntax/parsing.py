"""The syntax tree of a function, checked to be the source of the code that Python would run."""

from __future__ import annotations

import ast
import dis
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType, FunctionType

from loopwright import source
from loopwright.errors import Place, UnsupportedError
from loopwright.ir.core import Location

#: The most lines that one function may have.
MAX_LINES = 5_000
_LONGEST_TEXT = 60
#: Which of these the interpreter emits depends on the rest of the file.
_INCIDENTAL = ("PUSH_NULL", "EXTENDED_ARG", "NOP")

Node = ast.stmt | ast.expr


@dataclass(frozen=True)
class Definition:
    """A `def`, or a `lambda` in the form of one, and the lines of its file."""

    node: ast.FunctionDef
    file: str
    lines: Sequence[str]

    def location(self, node: Node) -> Location:
        line = self.lines[node.lineno - 1].encode()
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        text = line[node.col_offset : end].decode().strip()
        if end is None or len(text) > _LONGEST_TEXT:
            text = text[:_LONGEST_TEXT] + ("" if text.endswith(":") else " ...")
        return Location(self.file, node.lineno, len(line[: node.col_offset].decode()), text)


def definition_of(function: FunctionType, caller: Place | None = None) -> Definition:
    code = function.__code__
    place = Place(code.co_filename, code.co_firstlineno)
    captured = source.capture(function)
    if not captured.lines:
        raise UnsupportedError(
            f"The source of `{function.__name__}` is not available, as after `exec` or at a prompt",
            "define the function in a file or a notebook cell",
            place,
            caller,
        )
    definition = _find(code, captured)
    if definition is None:
        raise UnsupportedError(
            f"The source of `{function.__name__}` is not the code that Python has loaded",
            "reload the module or restart Python, since the file has changed",
            place,
            caller,
        )
    if (definition.node.end_lineno or 0) - definition.node.lineno >= MAX_LINES:
        cause = f"`{function.__name__}` is too large: it has over {MAX_LINES:,} lines"
        raise UnsupportedError(cause, "split it into smaller functions", place, caller)
    return definition


def as_definition(node: ast.FunctionDef | ast.Lambda) -> ast.FunctionDef:
    if isinstance(node, ast.FunctionDef):
        return node
    body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
    return ast.copy_location(ast.FunctionDef("<lambda>", node.args, body, [], None, None), node)


def _find(code: CodeType, text: source.Source) -> Definition | None:
    key = code.co_name, code.co_firstlineno
    try:
        nodes, codes = _parse("".join(text.lines))
    except (SyntaxError, ValueError):
        return None
    # pytest compiles its own version of each `assert`.
    rewritten = any(name.startswith("@py") for name in code.co_names)
    if not (rewritten or any(_outline(code) == _outline(each) for each in codes.get(key, ()))):
        return None
    candidates = [node for node in nodes.get(key, ()) if _encloses(node, code)]
    return Definition(as_definition(candidates[-1]), text.file, text.lines) if candidates else None


_Key = tuple[str, int]


@lru_cache(maxsize=16)
def _parse(
    text: str,
) -> tuple[dict[_Key, list[ast.FunctionDef | ast.Lambda]], dict[_Key, list[CodeType]]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(text.removeprefix("\ufeff"))
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        module = compile(tree, "", "exec", flags, dont_inherit=True)
    nodes: dict[_Key, list[ast.FunctionDef | ast.Lambda]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            nodes.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            nodes.setdefault((node.name, first), []).append(node)
    codes: dict[_Key, list[CodeType]] = {}
    for code in _nested(module):
        codes.setdefault((code.co_name, code.co_firstlineno), []).append(code)
    return nodes, codes


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _outline(code: CodeType) -> list[object]:
    """The instructions, as far as they do not depend on the code around the function."""
    outline: list[object] = [code.co_varnames]
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            outline.append(_outline(step.argval))
        elif step.opname not in _INCIDENTAL:
            is_jump = step.opcode in dis.hasjrel
            argument = sorted(map(repr, step.argval)) if type(step.argval) is frozenset else None
            argument = argument or (None if is_jump else [repr(step.argval)])
            outline.append((step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), argument))
    return outline


def _encloses(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    """Tells apart the lambdas of one line."""
    if isinstance(node, ast.FunctionDef):
        return True
    start, end = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
    spans = [
        ((line, column), (last, stop))
        for line, last, column, stop in code.co_positions()
        if line and last and column is not None and stop
    ]
    inside = all(start <= first and last <= end for first, last in spans)
    return inside and (not spans or any(first > start for first, _ in spans) or len(spans) > 1)
