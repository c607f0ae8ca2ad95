"""A cursor over MLIR text that reads one token at a time."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from loopwright.ir.text.source import MAX_NESTING, ParseError, Source

_Item = TypeVar("_Item")

WORD = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)
#: What follows `%`, `^`, `#` or `!`.
SUFFIX = r"(?:[0-9]+|[A-Za-z_$.-][A-Za-z0-9_$.-]*)"
STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')
INTEGER = re.compile(r"-?(?:0x[0-9a-fA-F]+|[0-9]+)")
MAX_DIGITS = 1000

_BLANK = re.compile(r"(?:[ \t\r\n]++|//[^\n]*+)*+")
_TOKEN = re.compile(r"[%^#!@]?[\w$.]{1,40}|->|.", re.ASCII | re.DOTALL)
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}


class Scanner:
    """The lexer.

    Invariant: `position` is at the start of a token, or at the end of the text.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.position = 0
        #: Where the last token ended.
        self.previous_end = 0
        self.depth = 0
        self.deepest = 0
        self.advance(0)

    def advance(self, end: int) -> None:
        blank = _BLANK.match(self.text, end)
        assert blank is not None
        self.previous_end, self.position = end, blank.end()

    @property
    def at_end(self) -> bool:
        return self.position == len(self.text)

    def at(self, punctuation: str | tuple[str, ...]) -> bool:
        return self.text.startswith(punctuation, self.position)

    def take(self, token: str) -> bool:
        """Move past `token`, a keyword or punctuation, if it comes next."""
        if not self.text.startswith(token, self.position):
            return False
        if token[0].isalpha() and self.peek(WORD) != token:
            return False
        self.advance(self.position + len(token))
        return True

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self.take(token):
                raise self.expected(f"'{token}'")

    def peek(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.position)
        return match[0] if match else ""

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.position)
        if match:
            self.advance(match.end())
        return match

    def token(self, pattern: re.Pattern[str], what: str) -> str:
        match = self.match(pattern)
        if match is None:
            raise self.expected(what)
        return match[0]

    def integer(self) -> int:
        start = self.position
        return self.integer_value(self.token(INTEGER, "an integer"), start)

    def integer_value(self, digits: str, position: int) -> int:
        if len(digits) > MAX_DIGITS:
            raise self.error(
                f"the number is longer than the limit of {MAX_DIGITS} digits", position
            )
        return int(digits, 16 if "x" in digits else 10)

    def string(self) -> str:
        """A string literal. Escaped bytes that are not UTF-8 become lone surrogates."""
        start = self.position
        if self.at('"') and not self.peek(STRING):
            raise self.error("the string is not closed on its line")
        body = self.token(STRING, "a string")[1:-1]

        def unescape(match: re.Match[bytes]) -> bytes:
            if len(match[1]) == 2:
                return bytes([int(match[1], 16)])
            if match[1] not in _ESCAPED:
                raise self.error("the string has an unknown escape", start)
            return _ESCAPED[match[1]]

        data = _ESCAPE.sub(unescape, body.encode(errors="surrogateescape"))
        return data.decode(errors="surrogateescape")

    def separated(self, item: Callable[[], _Item]) -> list[_Item]:
        """One or more items, with commas between them."""
        items = [item()]
        while self.take(","):
            items.append(item())
        return items

    def enclosed(self, brackets: str, item: Callable[[], _Item]) -> list[_Item]:
        """Any number of items between the two `brackets`, with commas between them."""
        self.expect(brackets[0])
        items = [] if self.at(brackets[1]) else self.separated(item)
        if not self.take(brackets[1]):
            raise self.expected(f"',' or '{brackets[1]}'")
        return items

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.reach(self.depth + 1)
        self.depth += 1
        yield
        self.depth -= 1

    def reach(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self.error(f"the input nests deeper than the limit of {MAX_NESTING} levels")
        self.deepest = max(self.deepest, depth)

    def error(self, cause: str, position: int | None = None) -> ParseError:
        location = self.source.location(self.position if position is None else position)
        return self.source.error(location, cause)

    def expected(self, what: str) -> ParseError:
        """The error for a missing token. If its line ended too soon, it points at that line."""
        found = "the end of the input" if self.at_end else f"'{self.peek(_TOKEN)}'"
        cut_short = self.at_end or "\n" in self.text[self.previous_end : self.position]
        position = self.previous_end if cut_short and self.previous_end else self.position
        return self.error(f"expected {what}, but found {found}", position)

    def unexpected(self, what: str) -> ParseError:
        """The error for a token that cannot start `what`."""
        if self.at_end:
            return self.expected(what)
        return self.error(f"expected {what}, but found '{self.peek(_TOKEN)}'")
