"""The state of one function's body while it is written: its values, and its ways to fail."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from loopwright.backend.symbols import Symbols
from loopwright.backend.text import THREAD, Descriptor, Lines, Term, term_types, word
from loopwright.backend.words import write_words
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import memref
from loopwright.ir.types import MemRefType
from loopwright.runtime.layout import Thread

FAILED = "failed"


class BodyWriter(Lines):
    """The builder that each operation's rule writes to. `cold` has the blocks that seldom run."""

    def __init__(self, module: Symbols) -> None:
        super().__init__()
        self.module = module
        self.byte_ranges: dict[tuple[Block, Value], tuple[Term, Term]] = {}
        self.cold: list[str] = []
        #: The label to which the operation that is being written goes if it fails.
        self.failed = FAILED
        #: A word on the stack that nothing reads.
        self.scratch: Term | None = None
        self._terms: dict[Value, Sequence[Term]] = {}

    # Values

    def define(self, value: Value, *terms: Term) -> None:
        is_array = isinstance(value.type, MemRefType)
        self._terms[value] = (
            list(Descriptor.of(memref.type_of(value), terms)) if is_array else terms
        )

    def terms(self, *values: Value) -> list[Term]:
        return [term for value in values for term in self._terms[value]]

    def term(self, value: Value) -> Term:
        return self._terms[value][0]

    def operands(self, op: Operation) -> list[Term]:
        return self.terms(*op.operands)

    def array(self, value: Value) -> Descriptor:
        return Descriptor.of(memref.type_of(value), self._terms[value])

    def define_all(self, values: Iterable[Value], terms: Iterable[Term]) -> None:
        rest = iter(terms)
        for value in values:
            self.define(value, *(next(rest) for _ in term_types(value.type)))

    # Failures

    @contextmanager
    def cold_block(self, label: str) -> Iterator[None]:
        """Write a block that seldom runs, and then go back to the current one."""
        current, self.lines = (self.lines, self.label), self.cold
        self.begin(label)
        yield
        self.lines, self.label = current

    def raise_if(
        self, condition: Term, op: Operation, error: str | int, message: str, *details: Term
    ) -> None:
        label = self.fresh("raise")
        with self.cold_block(label):
            formats = "".join("d" if detail.type == "double" else "q" for detail in details)
            number = self.module.failure(op, error, message, formats)
            self.store(word(number), THREAD, Thread.failure.offset)
            write_words(self, self.offset(THREAD, Thread.details.offset), details)
            self.add(f"br label %{self.failed}")
        self.leave_if(condition, label)

    def leave_if(self, condition: Term, label: str = "") -> None:
        rest, label = self.fresh("b"), label or self.failed
        self.add(f"br {condition}, label %{label}, label %{rest}, !prof {self.module.unlikely}")
        self.begin(rest)
