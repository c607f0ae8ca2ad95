"""A piece of an MLIR file, and errors that point into it."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from loopwright.ir.core import Location

#: The most characters in a file, and the most that its aliases may expand to.
MAX_SIZE = 64 * 2**20
#: How deep regions, types and attributes may nest, counted together.
MAX_NESTING = 100
#: The most operands of one operation. Replacing each in turn takes the square of their number.
MAX_OPERANDS = 4096

_SEPARATOR = re.compile(r"^[ \t]*// -----[ \t\r]*$", re.MULTILINE)
_UNDECODED = re.compile("[\udc80-\udcff]")
_EXCERPT_RADIUS = 80


class ParseError(Exception):
    """Bad input. Its text is `file:line:column: error: cause`, then the line and a caret."""

    def __init__(self, location: Location, cause: str, line: str = "") -> None:
        heading = f"{location.file}:{location.line}:{location.column}: error: {cause}"
        super().__init__("\n".join([escaped(heading), *_excerpt(line, location.column - 1)]))
        self.location = location
        self.cause = cause


@dataclass(frozen=True)
class Source:
    """`text` is the part of the file `filename` that starts at line `first_line`."""

    text: str
    filename: str
    first_line: int = 1

    def check_size(self) -> None:
        if len(self.text) > MAX_SIZE:
            cause = f"the input is larger than the limit of {MAX_SIZE // 2**20} MiB"
            raise ParseError(Location(self.filename, self.first_line, 1), cause)

    def check_encoding(self) -> None:
        """Point at the first byte that `surrogateescape` let through."""
        if byte := _UNDECODED.search(self.text):
            raise self.error(self.location(byte.start()), "the file is not UTF-8; save it as that")

    def split(self) -> list[Source]:
        """The pieces between lines that read `// -----`."""
        self.check_size()
        pieces, line = [], self.first_line
        for text in _SEPARATOR.split(self.text):
            pieces.append(Source(text, self.filename, line))
            line += text.count("\n")
        return pieces

    def location(self, offset: int) -> Location:
        row = bisect_right(self._line_starts, offset) - 1
        return Location(self.filename, self.first_line + row, offset - self._line_starts[row] + 1)

    def error(self, location: Location, cause: str) -> ParseError:
        start = self._line_starts[location.line - self.first_line]
        return ParseError(location, cause, self.text[start:].partition("\n")[0].rstrip())

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]


def _excerpt(line: str, column: int) -> list[str]:
    """The line, or the part of a long one around `column`, and a caret under that column."""
    if not line:
        return []
    start, end = max(0, column - _EXCERPT_RADIUS), column + _EXCERPT_RADIUS
    before = ("..." if start else "") + escaped(line[start:column])
    after = escaped(line[column:end]) + ("..." if end < len(line) else "")
    return [before + after, re.sub(r"[^\t]", " ", before) + "^"]


def escaped(text: str) -> str:
    """`text` with escapes for the characters that a terminal would hide or obey."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)
