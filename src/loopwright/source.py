"""The source text of a function, kept from the moment at which it was decorated.

No file is parsed here, so capturing is cheap. The front end checks that the text it parses
compiles to the function's own code, which makes the code a sound cache key.
"""

from __future__ import annotations
import __future__

import ast
import hashlib
import inspect
import linecache
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from types import CodeType, FunctionType

_ATTRIBUTE = "__loopwright_source__"
_TREE = "__loopwright_tree__"
_DERIVATIVES = "loopwright.stdlib.derivatives.transforms"
#: The names under which IPython's `%time` and `%%time` compile their code, without keeping it.
_TIMED = ("<timed exec>", "<timed eval>")
ASYNCHRONOUS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_KINDS_OF_FUNCTION = (
    inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | ASYNCHRONOUS
)


@dataclass(frozen=True)
class Source:
    """All lines of the file or notebook cell that defines a function; none if it has no source."""

    file: str
    lines: Sequence[str]


def capture(function: FunctionType) -> Source:
    """The function's source as it was when first captured.

    It is kept in the function's `__dict__`, so it travels with a function pickled by value.
    """
    kept = function.__dict__.get(_ATTRIBUTE)
    # `functools.wraps` copies the attribute to wrappers, and a reloader may swap the code.
    if kept is not None and kept[0] == _identity(function.__code__):
        source: Source = kept[1]
        return source
    source = read(function)
    attach(function, source)
    return source


def attach(function: FunctionType, source: Source) -> None:
    """Make `source` what `capture` gives for this function."""
    function.__dict__[_ATTRIBUTE] = (_identity(function.__code__), source)


def attach_tree(function: FunctionType, node: ast.FunctionDef) -> None:
    """For a function that was compiled from `node`, and not from the text of its file."""
    function.__dict__[_TREE] = (_identity(function.__code__), node)


def tree_of(function: FunctionType) -> ast.FunctionDef | None:
    identity, node = function.__dict__.get(_TREE, (None, None))
    return node if node and identity == _identity(function.__code__) else None


def read(function: FunctionType) -> Source:
    """The function's file or cell as it is now."""
    code, file = function.__code__, function.__code__.co_filename
    linecache.checkcache(file)
    if lines := linecache.getlines(file, function.__globals__):
        return Source(file, lines)
    if file in _TIMED:
        return _timed_source(function)
    # From 3.13 on, Python keeps what was typed at its prompt, by the code and not by the name.
    lines = getattr(linecache, "_getlines_from_code", lambda _: [])(code)
    return _registered(file, lines) if lines and file != "<string>" else Source(file, lines)


def _registered(file: str, lines: list[str]) -> Source:
    """Reports and tracebacks look lines up by the file's name."""
    linecache.cache[file] = sum(map(len, lines)), None, lines, file
    return Source(file, lines)


def named(kind: str, text: str) -> Source:
    """A text that is no file's, under a name that only it has."""
    name = f"<{kind} {hashlib.sha256(text.encode()).hexdigest()[:6]}>"
    return _registered(name, text.splitlines(keepends=True))


def _timed_source(function: FunctionType) -> Source:
    """It gets a name of its own, since all timed code has the same."""
    code, scope = function.__code__, function.__globals__
    flags = code.co_flags & __future__.annotations.compiler_flag
    for typed in _timed_texts() if "get_ipython" in scope else ():
        with suppress(SyntaxError), warnings.catch_warnings(action="ignore"):
            text = scope["get_ipython"]().transform_cell(typed)
            if code in nested(compile(text, "", "exec", flags, dont_inherit=True)):
                return named("timed cell", text)
    return Source(code.co_filename, [])


def _timed_texts() -> Iterator[str]:
    """Latest first. IPython keeps each cell as a file that calls the magic with the text."""
    entries = reversed(list(linecache.cache.values()))
    cells = (entry[2] for entry in entries if len(entry) > 1 and entry[1] is None)
    for line in (line for cell in cells for line in cell if "_magic('time'" in line):
        with suppress(SyntaxError):
            for node in ast.walk(ast.parse(line.strip())):
                match node:
                    case ast.Call(args=[ast.Constant("time"), _, ast.Constant(str(cell))]):
                        yield cell
                    case ast.Call(args=[ast.Constant("time"), ast.Constant(str(statement))]):
                        # Some versions split it into words, to look for options.
                        yield from (statement, " ".join(statement.split()))


def nested(code: CodeType) -> Iterator[CodeType]:
    """The code of all the functions and classes inside this."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested(constant)


def calling_convention(code: CodeType) -> tuple[int, ...]:
    """How many parameters it has of each kind, and whether it is a generator or a coroutine."""
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    return *counts, code.co_flags & _KINDS_OF_FUNCTION


def class_around(qualified_name: str) -> str:
    """The class after which a function's private names are spelt; empty if there is none."""
    scopes = qualified_name.split(".")
    owners = [name for name, inner in pairwise(scopes) if "<locals>" not in (name, inner)]
    return "".join(owners[-1:])


def is_ours(file: str) -> bool:
    return file.startswith(os.path.dirname(__file__) + os.sep)


def innermost(function: FunctionType) -> FunctionType:
    """The user's function, if this one is our own derivative of it."""
    inner = function
    while getattr(inner, "__module__", "") == _DERIVATIVES and hasattr(inner, "__wrapped__"):
        inner = inner.__wrapped__
    return inner if isinstance(inner, FunctionType) else function


def digest(code: CodeType) -> str:
    """Changes whenever the code, its file's name or its line numbers do."""
    return hashlib.sha256(ascii((_identity(code), _handlers(code))).encode()).hexdigest()


def _handlers(code: CodeType) -> list[object]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [code.co_exceptiontable, *map(_handlers, inner)]


def _identity(code: CodeType) -> tuple[object, ...]:
    """Pickles hold this, so its form is part of their format."""
    return code.co_filename, _contents(code)


def _contents(constant: object) -> object:
    """Plain data that describes a code object or one of its constants, in a fixed order."""
    if isinstance(constant, CodeType):
        code = constant
        signature = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
        names = code.co_name, code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
        lines = code.co_firstlineno, code.co_linetable
        return signature, names, lines, code.co_code, _contents(code.co_consts)
    if isinstance(constant, tuple):
        return tuple(map(_contents, constant))
    if isinstance(constant, frozenset):
        return sorted(map(repr, constant))
    return hex(constant) if type(constant) is int else repr(constant)
