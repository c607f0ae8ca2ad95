"""Learn which specialisations a piece of code uses, as `loopwright explain` does."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from loopwright.runtime.boundary import BoundaryType
from loopwright.runtime.code import Site

if TYPE_CHECKING:
    from loopwright.dispatch.dispatcher import Dispatcher
    from loopwright.report import Report
    from loopwright.runtime.loader import Specialisation

#: Process-wide, for the observed code may call from any thread.
_observers: dict[object, list[Use]] = {}


@dataclass(frozen=True)
class Use:
    """A specialisation that was loaded for a call."""

    dispatcher: Dispatcher
    types: tuple[BoundaryType, ...]
    native: Specialisation
    _explain: Callable[[tuple[BoundaryType, ...], Sequence[tuple[Site, int]]], Report]

    def explain(self, guard_failures: Sequence[tuple[Site, int]]) -> Report:
        """Compile again for these types, with the globals as they are now."""
        return self._explain(self.types, guard_failures)


@contextmanager
def observe() -> Iterator[list[Use]]:
    """A list that gains each specialisation loaded inside the `with` block, in order."""
    token = object()
    try:
        yield _observers.setdefault(token, [])
    finally:
        del _observers[token]


def announce(use: Use) -> None:
    for uses in list(_observers.values()):
        uses.append(use)
