"""What the functions of one translation share, as far as types and rules need it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from loopwright.errors import UnsupportedError
from loopwright.frontend.types.differences import Differences
from loopwright.frontend.types.values import Item
from loopwright.ir.core import Value
from loopwright.runtime.boundary import BoundaryType, Callout

if TYPE_CHECKING:
    from loopwright.frontend.types.emitter import Emitter
    from loopwright.frontend.types.protocol import Type

_Table = TypeVar("_Table")


class Outlined(NamedTuple):
    """A call of a compiled helper: its symbol, its operands and the type of its result."""

    symbol: str
    operands: list[Value]
    result: Type


class Unit(ABC):
    """A translation unit. `syntax.translation` implements it, so that rules can call Python."""

    def __init__(self) -> None:
        self.operations = 0
        #: Whether all arguments are row-major, and all global arrays met so far.
        self.is_row_major = True
        #: Whether the code being built converts objects to or from Python's.
        self.is_converting = False
        #: Whether the program has a `try`, so that it matters more which error is raised.
        self.catches = False
        #: Whether a loop over a tuple of numbers may stay a loop, and whether one has.
        self.may_roll, self.has_rolled = True, False
        #: If this is a list, a refused statement is noted in it and skipped.
        self.causes: list[UnsupportedError] | None = None
        #: Whether a derivative of the code being built is wanted, and for how many of those it
        #: must still follow users' rules.
        self.is_differentiated, self.level = False, 0
        #: Where to note what Numba would compute otherwise, if a report is wanted.
        self.differences: Differences | None = None
        self.callouts: list[Callout] = []
        self.converted: list[BoundaryType] = []
        self._tables: dict[object, Any] = {}

    def table(self, kind: Callable[[], _Table]) -> _Table:
        """The translation's one instance of `kind`, such as its `Globals`."""
        if kind not in self._tables:
            self._tables[kind] = kind()
        table: _Table = self._tables[kind]
        return table

    @contextmanager
    def converting(self) -> Iterator[None]:
        was_converting, self.is_converting = self.is_converting, True
        try:
            yield
        finally:
            self.is_converting = was_converting

    @contextmanager
    def differentiating(self, levels: int = 1) -> Iterator[None]:
        saved = self.is_differentiated, self.level
        self.is_differentiated, self.level = True, self.level + levels
        try:
            yield
        finally:
            self.is_differentiated, self.level = saved

    @abstractmethod
    def outline(self, b: Emitter, callee: Item, arguments: Sequence[Item]) -> Outlined:
        """Make a helper for this call, and leave it to the caller to call that."""

    @abstractmethod
    def resume(self, b: Emitter, generator: Item) -> Item:
        """Run a generator up to its next `yield`. The result is that of a `Pull`'s step."""

    @abstractmethod
    def call(
        self,
        b: Emitter,
        callee: Item,
        arguments: Sequence[Item],
        keywords: Mapping[str, Item],
        *,
        in_place: bool = False,
    ) -> Item:
        """Call a closure or a Python function. One without a path is our library's."""
