"""The syntax tree of a function, checked to be the source of the code that Python would run."""

from __future__ import annotations

import ast
import dis
import warnings
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from types import CodeType, FunctionType
from weakref import WeakKeyDictionary

from loopwright import source
from loopwright.errors import NeedsInterpreter, Place, UnsupportedError
from loopwright.frontend.interop import wrappers
from loopwright.ir.core import Location
from loopwright.stdlib.overloads import overloads_of

#: The most lines that one function may have.
MAX_LINES = 5_000
_LONGEST_TEXT = 60
#: Which of these the interpreter emits depends on the rest of the file.
_INCIDENTAL = ("PUSH_NULL", "EXTENDED_ARG", "NOP")
_MISSING = "is not available", "define the function in a file or a notebook cell"
_STALE = (
    "is not the code that Python has loaded",
    "reload the module or restart Python, if the file has changed",
)

Node = ast.stmt | ast.expr
#: Each lambda as a `def`. It must be the same one each time, since nodes name places.
_LAMBDAS: WeakKeyDictionary[ast.Lambda, ast.FunctionDef] = WeakKeyDictionary()


@dataclass(frozen=True)
class Definition:
    """A `def`, or a `lambda` in the form of one, and the lines of its file or recovered text."""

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
    if wrappers.acts_on_float_errors(function):
        raise NeedsInterpreter.for_float_errors(caller or place, None)
    captured = source.capture(function)
    if node := source.tree_of(function):
        return Definition(node, captured.file, captured.lines)
    # The text may have been captured during an edit that has since been undone.
    definition = _find(code, captured) or _find(code, source.read(function)) or _recovered(code)
    if definition is None:
        state, rewrite = _STALE if captured.lines else _MISSING
        cause = f"The source of `{function.__name__}` {state}, and it cannot be decompiled"
        raise UnsupportedError(cause, rewrite, place, caller)
    if (definition.node.end_lineno or 0) - definition.node.lineno >= MAX_LINES:
        cause = f"`{function.__name__}` is too large: it has over {MAX_LINES:,} lines"
        raise UnsupportedError(cause, "split it into smaller functions", place, caller)
    if code.co_flags & source.ASYNCHRONOUS:
        cause = f"Coroutines, such as `{function.__name__}`, are not supported"
        raise UnsupportedError(cause, "move its loops into a plain function", place, caller)
    if overloads_of(function) and wrappers.is_stub(definition.node):
        cause = f"No overload of `{function.__name__}` takes arguments of these types"
        raise UnsupportedError(cause, "add one that does", caller or place)
    if wrappers.is_numba_stub(function, definition.node):
        raise UnsupportedError(
            f"`{function.__name__}` is a stub, whose real body is given by Numba's `@overload`",
            "register that body with `loopwright.extending.overload`",
            place,
            caller,
        )
    return definition


def as_definition(node: ast.FunctionDef | ast.Lambda) -> ast.FunctionDef:
    if isinstance(node, ast.FunctionDef):
        return node
    if node not in _LAMBDAS:
        body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
        function = ast.FunctionDef("<lambda>", node.args, body, [], None, None)
        _LAMBDAS[node] = ast.copy_location(function, node)
    return _LAMBDAS[node]


def _find(code: CodeType, text: source.Source) -> Definition | None:
    key = code.co_name, code.co_firstlineno
    try:
        nodes, codes = _parse("".join(text.lines))
    except (SyntaxError, ValueError):
        return None
    for twin in sorted(codes.get(key, ()), key=lambda each: _spans(each) != _spans(code)):
        candidates = [node for node in nodes.get(key, ()) if _encloses(node, twin)]
        if candidates and _is_same_code(code, twin, candidates[-1]):
            return Definition(as_definition(candidates[-1]), text.file, text.lines)
    return None


def _recovered(code: CodeType) -> Definition | None:
    from loopwright.frontend.syntax.decompiling import decompiled

    if (text := decompiled(code)) is None:
        return None
    (node,) = chain.from_iterable(_parse(text)[0].values())
    recovered = source.named("decompiled", text)
    return Definition(as_definition(node), recovered.file, recovered.lines)


def _is_same_code(loaded: CodeType, fresh: CodeType, node: Node) -> bool:
    if not any(
        name.startswith("@py")
        for each in (loaded, *source.nested(loaded))
        for name in each.co_names
    ):
        return _outline(loaded) == _outline(fresh)
    # pytest compiles its own version of each `assert`, which moves all the jumps.
    assertions = [each for each in ast.walk(node) if isinstance(each, ast.Assert)]
    lines = {line for a in assertions for line in range(a.lineno, (a.end_lineno or 0) + 1)}
    return _operands(loaded, lines) == _operands(fresh, lines)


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
    for code in source.nested(module):
        codes.setdefault((code.co_name, code.co_firstlineno), []).append(code)
    return nodes, codes


def _outline(code: CodeType) -> list[object]:
    """The instructions, as far as they do not depend on the code around the function.

    A jump's target is given by its place among these, for it tells how the lines were indented.
    """
    bytecode = dis.Bytecode(code)
    steps = [step for step in bytecode if step.opname not in _INCIDENTAL]
    offsets = [step.offset for step in steps]
    outline: list[object] = [code.co_varnames, source.calling_convention(code)]
    for step in steps:
        if isinstance(step.argval, CodeType):
            outline.append(_outline(step.argval))
        elif step.opcode in dis.hasjrel:
            outline.append((step.opname, bisect_left(offsets, step.argval)))
        else:
            outline.append((step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), _operand(step)))
    for handler in bytecode.exception_entries:  # type: ignore[attr-defined]
        outline.append([bisect_left(offsets, at) for at in handler[:3]])
    return outline


def _operand(step: dis.Instruction) -> str:
    return repr(sorted(map(repr, step.argval)) if type(step.argval) is frozenset else step.argval)


def _operands(code: CodeType, skipped_lines: set[int]) -> set[object]:
    """The names, constants and operators in the code, each with its place in the text."""
    return {
        (step.positions, _operand(step))
        for each in (code, *source.nested(code))
        for step in dis.get_instructions(each)
        if step.positions and step.positions.lineno not in skipped_lines
        if step.opname in ("LOAD_CONST", "LOAD_GLOBAL", "BINARY_OP", "COMPARE_OP")
        if not isinstance(step.argval, CodeType | None)
    }


def _spans(code: CodeType) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    return [
        ((line, column), (last, stop))
        for line, last, column, stop in code.co_positions()
        if line and last and column is not None and stop
    ]


def _encloses(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    """Tells apart the lambdas of one line."""
    if isinstance(node, ast.FunctionDef):
        return True
    start, end = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
    spans = _spans(code)
    inside = all(start <= first and last <= end for first, last in spans)
    return inside and (not spans or any(first > start for first, _ in spans) or len(spans) > 1)
