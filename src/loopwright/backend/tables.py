"""What the functions of one LLVM module share: definitions, metadata, and numbered failures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from loopwright.backend.text import Lines, Term, listed
from loopwright.ir.core import Location, Operation
from loopwright.ir.dialects import heap, lw
from loopwright.ir.program import Program
from loopwright.options import Options
from loopwright.runtime.code import GUARD_FAILURES_SYMBOL, Failure, Site
from loopwright.runtime.target import Target

_Entry = TypeVar("_Entry")
_IN_PYTHON = (lw.CalloutOp, heap.InterpreterOp)


class Tables:
    """`failures`, `sites` and `guards` number what the code refers to."""

    def __init__(self, program: Program, options: Options, target: Target) -> None:
        self.program = program
        self.fastmath = options.fastmath
        self.has_c_entry = options.c_entry
        self.target = target
        self.definitions: dict[str, str] = {}
        self.failures: dict[Failure, int] = {}
        self.sites: dict[Site, int] = {}
        self.guards: dict[Site, int] = {}
        #: The sets of classes that the code catches.
        self.handlers: dict[tuple[Any, ...], int] = {}
        self.imports: dict[str, None] = {}
        self.counters = Term("ptr", f"@{GUARD_FAILURES_SYMBOL}")
        self.nodes: dict[str, int] = {}
        self._constants: dict[str, int] = {}
        self._scopes: dict[int, list[str]] = {}
        ops = list(program.module.walk())
        self._has_objects = any(isinstance(op, heap.FieldOp) for op in ops)
        #: Whether the entry has the GIL. A C entry takes it only if the code uses Python.
        self.has_gil = not self.has_c_entry or any(isinstance(op, _IN_PYTHON) for op in ops)
        self.unlikely = self.metadata('!{!"branch_weights", i32 1, i32 100000}')

    def add(self, symbol: str, definition: str) -> None:
        self.definitions[symbol] = definition

    def call_extern(self, w: Lines, type_: str, name: str, *arguments: Term) -> Term:
        """Call a C function. Its declaration leaves the types to each call."""
        self.add(name, f"declare void @{name}() nounwind")
        return w.call_pointer(type_, Term("ptr", f"@{name}"), *arguments)

    def constants(self, element: str, numbers: Sequence[int]) -> Term:
        """The address of a table of integers."""
        table = f"[{len(numbers)} x {element}] [{listed([f'{element} {n}' for n in numbers])}]"
        symbol = f"@constants.{_number(self._constants, table)}"
        self.add(symbol, f"{symbol} = private unnamed_addr constant {table}")
        return Term("ptr", symbol)

    def failure(self, op: Operation, error: str | int, message: str, details: str) -> int:
        failure = Failure(_site(op.location), error, message, details, "code" in op.attributes)
        return _number(self.failures, failure)

    def site(self, location: Location) -> int:
        return _number(self.sites, _site(location))

    def guard(self, location: Location) -> int:
        return _number(self.guards, _site(location))

    # Metadata

    def metadata(self, node: str) -> str:
        return f"!{_number(self.nodes, node)}"

    def _distinct(self, *members: str) -> str:
        return self.metadata(f"distinct !{{{listed([f'!{len(self.nodes)}', *members])}}}")

    def plain_loop(self) -> str:
        hints = ('!{!"llvm.loop.unroll.disable"}', '!{!"llvm.loop.isvectorized", i32 1}')
        return self._distinct(*map(self.metadata, hints))

    def scopes(self, region: int, count: int) -> list[str]:
        if region not in self._scopes:
            domain = self._distinct()
            self._scopes[region] = [self._distinct(domain) for _ in range(count)]
        return self._scopes[region]

    def field_tag(self, field: str) -> str:
        """Tells LLVM that accesses to different fields of objects never alias."""
        root = self.metadata('!{!"fields"}')
        type_ = self.metadata(f'!{{!"{field}", {root}, i64 0}}')
        return f", !tbaa {self.metadata(f'!{{{type_}, {type_}, i64 0}}')}"

    def alias_tags(self, access: Operation) -> str:
        """The metadata that tells LLVM what an access to an array cannot alias."""
        return self._scope_tags(access) + (self.field_tag("element") if self._has_objects else "")

    def _scope_tags(self, access: Operation) -> str:
        if lw.ALIAS_CLASS not in access.attributes:
            return ""
        region, count, own = lw.dense_values(access, lw.ALIAS_CLASS)
        scopes = self.scopes(region, count)
        others = self.metadata(f"!{{{listed(scopes[:own] + scopes[own + 1 :])}}}")
        return f", !alias.scope {self.metadata(f'!{{{scopes[own]}}}')}, !noalias {others}"


def _number(table: dict[_Entry, int], entry: _Entry) -> int:
    return table.setdefault(entry, len(table))


def _site(location: Location) -> Site:
    return Site(location.file, location.line, location.text)
