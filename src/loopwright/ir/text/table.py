"""The table from operation names to their custom forms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from loopwright.ir.attributes import Attribute

if TYPE_CHECKING:
    from loopwright.ir.text.parser import Draft, Parser
    from loopwright.ir.text.printer import Printer


@dataclass(frozen=True)
class Syntax:
    """How to read and write what follows an operation's name.

    `write` is given an operation that passed its `verify`. If it is missing, or returns `None`,
    the generic form is printed. Where we store an attribute otherwise than MLIR does, `decode`
    converts a draft that was read in generic form, and `encode` gives the attributes to print.
    """

    read: Callable[[Parser, Draft], None]
    write: Callable[[Printer, Any], str | None] | None = None
    decode: Callable[[Parser, Draft], None] | None = None
    encode: Callable[[Any], dict[str, Attribute]] | None = None


_SYNTAXES: dict[str, Syntax] = {}


def register_syntax(name: str, syntax: Syntax) -> None:
    _SYNTAXES[name] = syntax


def syntax_of(name: str) -> Syntax | None:
    return _SYNTAXES.get(name)
