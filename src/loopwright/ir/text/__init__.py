"""The IR as MLIR text, in custom and in generic form."""

from __future__ import annotations

import loopwright.ir.text.syntax  # noqa: F401
from loopwright.ir.core import Operation, Value, VerificationError
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.text.parser import Parser
from loopwright.ir.text.printer import Printer
from loopwright.ir.text.source import ParseError, Source
from loopwright.ir.text.templates import register_template
from loopwright.ir.verifier import verify

__all__ = [
    "ParseError",
    "Source",
    "parse",
    "parse_source",
    "print_module",
    "register_template",
    "value_names",
]


def parse(text: str, filename: str = "<string>") -> ModuleOp:
    """The verified module that `text` describes. Raises `ParseError`."""
    return parse_source(Source(text, filename))


def parse_source(source: Source) -> ModuleOp:
    """Like `parse`, for one of the pieces of `Source.split`."""
    module = Parser(source).module()
    try:
        verify(module)
    except VerificationError as error:
        raise source.error(error.op.location, str(error)) from None
    return module


def print_module(op: Operation, generic: bool = False) -> str:
    """The text of `op`, which is usually a module, and of all inside it."""
    return Printer(generic).file(op)


def value_names(op: Operation) -> dict[Value, str]:
    """The name under which `print_module(op)` prints each value, such as `%x` or `%0#1`."""
    printer = Printer()
    printer.operation(op)
    return printer.names.values
