"""Names compiled code for cProfile, which sees only Python's frames, and for Linux's `perf`."""

from __future__ import annotations

import os
import re
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from types import FunctionType
from typing import Any

from loopwright import source
from loopwright.runtime.systems import LINUX, this_system

_FRAMES_KEPT = 4096
#: ELF's records for 64 bits: where the sections are listed, one section, and one symbol.
_SECTION_TABLE = struct.Struct("<40xQ12xH")
_SECTION = struct.Struct("<4xI16xQQI20x")
_SYMBOL = struct.Struct("<IBxHQQ")
_SYMBOL_TABLE, _FUNCTION = 2, 2


@dataclass(frozen=True)
class Label:
    """How a profile names a function."""

    name: str
    file: str
    line: int

    @classmethod
    def of(cls, function: FunctionType) -> Label:
        """A function's label. Its line is one later, as `pstats` drops one of two namesakes."""
        code, own = source.innermost(function).__code__, function.__code__
        name = code.co_name if code is own else f"{own.co_name}({code.co_name})"
        return cls(name, code.co_filename, code.co_firstlineno + 1)


# cProfile


def profiler_query() -> tuple[Callable[..., object], int | None]:
    """A C function and its one argument, if any. It returns `None` unless a profiler is on."""
    if sys.version_info >= (3, 12):
        return sys.monitoring.get_tool, sys.monitoring.PROFILER_ID
    return sys.getprofile, None


@lru_cache(maxsize=_FRAMES_KEPT)
def named_frame(label: Label) -> FunctionType:
    """A function with this label, which calls its first argument with the others."""
    code = (lambda run, *call: run(*call)).__code__.replace(
        co_name=label.name,
        co_qualname=label.name,
        co_filename=label.file,
        co_firstlineno=label.line,
    )
    return FunctionType(code, {})


# perf


def is_perf_on() -> bool:
    """Whether a map for `perf` is wanted. The switches of Python 3.12 also work on 3.11."""
    is_asked = os.environ.get("PYTHONPERFSUPPORT", "0") not in ("", "0") or "perf" in sys._xoptions
    is_active = getattr(sys, "is_stack_trampoline_active", bool)()
    return (is_asked or is_active) and this_system() is LINUX


class PerfMap:
    """Our lines of the file in which `perf` looks up the addresses of generated code."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        #: Nothing is unloaded, since other code could then get the same addresses.
        self._libraries: list[object] = []
        os.register_at_fork(after_in_child=lambda: _append(self._lines))

    def add(self, object_code: bytes, library: Any, export: str, name: str) -> None:
        """Name the functions that lie in the same section as `export`."""
        functions = {symbol: place for symbol, *place in _functions(object_code)}
        home, start, _ = functions[export]
        base = library[export] - start
        lines = [
            f"{base + offset:x} {size:x} loopwright::{name}:{_readable(symbol)}\n"
            for symbol, (section, offset, size) in functions.items()
            if section == home
        ]
        self._libraries.append(library)
        self._lines += lines
        _append(lines)


def _readable(symbol: str) -> str:
    """A symbol without the prefix that makes it unique."""
    return re.sub(r"^(f\d+\.|lw_)", "", symbol)


def _append(lines: list[str]) -> None:
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
    path = f"/tmp/perf-{os.getpid()}.map"
    with suppress(OSError), open(os.open(path, flags, 0o600), "wb") as file:
        file.write("".join(lines).encode())


def _functions(elf: bytes) -> Iterator[tuple[str, int, int, int]]:
    """The name, section, offset and size of each function in an object file."""
    first, count = _SECTION_TABLE.unpack_from(elf)
    sections = list(_SECTION.iter_unpack(elf[first : first + count * _SECTION.size]))
    _, start, size, link = next(each for each in sections if each[0] == _SYMBOL_TABLE)
    names = sections[link][1]
    for name, kind, section, offset, length in _SYMBOL.iter_unpack(elf[start : start + size]):
        if kind & 0xF == _FUNCTION:
            text = elf[names + name : elf.index(0, names + name)]
            yield text.decode(), section, offset, length
