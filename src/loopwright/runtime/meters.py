"""The tallies and flags into which one measured function writes, and the lines that they mean."""

from __future__ import annotations

import ctypes
import enum
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from loopwright.runtime.stopwatch import Stopwatch

#: A file and a line's number.
SourceLine = tuple[str, int]


class Activity(enum.Enum):
    """What a line spends time on."""

    SCALAR_CODE = enum.auto()
    VECTOR_CODE = enum.auto()
    #: The loops as they were written, which are there for when the fast code cannot run.
    AS_WRITTEN = enum.auto()
    #: One of NumPy's own loops over an array, such as a sort.
    LIBRARY = enum.auto()
    ALLOCATION = enum.auto()
    CALLOUT = enum.auto()
    CPYTHON = enum.auto()
    #: Entering compiled code from Python, and converting the arguments and the result.
    CROSSING = enum.auto()


class Event(enum.Enum):
    """What may happen to a source loop at run time."""

    #: The loops that the optimizer made of it ran.
    OPTIMIZED = enum.auto()
    #: It ran as it was written.
    AS_WRITTEN = enum.auto()
    GUARD_FAILED = enum.auto()
    #: It filled a vector.
    VECTORS = enum.auto()
    #: A second thread took part.
    THREADS = enum.auto()


@dataclass(frozen=True)
class Work:
    """One activity on one source line: the unit to which time is attributed.

    `loops` are those around the line, outermost first. CPython called it from `callers`.
    """

    line: SourceLine
    activity: Activity
    loops: tuple[SourceLine, ...] = ()
    callers: frozenset[SourceLine] = frozenset()


class Meter:
    """The time counters (tallies) and event flags of one measured function.

    As a context manager, it counts one call. `own` is the work of a call outside its marked code.
    """

    def __init__(self, stopwatch: Stopwatch, own: Work) -> None:
        self.stopwatch = stopwatch
        self.calls = 0
        #: The tallies that were counting when it was called.
        self.callers: set[int] = set()
        self._is_clocked = stopwatch.new_word()
        #: The address of a word that is set in the first call, which may be too brief for samples.
        self.clock_switch = ctypes.addressof(self._is_clocked)
        self._tallies: list[tuple[ctypes.c_int64, Mapping[Work, float]]] = []
        self._flags: list[tuple[ctypes.c_int64, Event, list[SourceLine]]] = []
        self._cursor, self._suspended = stopwatch.state, stopwatch.suspended
        self.own_tally = self.tally({own: 1.0})

    def tally(self, costs: Mapping[Work, float]) -> int:
        """The address of a new tally, whose time is shared in proportion to these costs."""
        self._tallies.append((word := self.stopwatch.new_word(), costs))
        return ctypes.addressof(word)

    def flag(self, event: Event, loops: Iterable[SourceLine]) -> int:
        """The address of a new word, which code sets if this happens to these loops."""
        self._flags.append((word := self.stopwatch.new_word(), event, list(loops)))
        return ctypes.addressof(word)

    def seconds(self) -> dict[Work, float]:
        found: dict[Work, float] = defaultdict(float)
        for word, costs in self._tallies:
            total = sum(costs.values())
            for work, cost in costs.items() if word.value else ():
                found[work] += 1e-9 * word.value * cost / total
        return found

    def lines(self) -> dict[int, SourceLine]:
        """For each tally's address, its first line."""
        return {ctypes.addressof(word): next(iter(costs)).line for word, costs in self._tallies}

    def events(self) -> dict[SourceLine, set[Event]]:
        """What has happened to each loop that has a flag."""
        found: dict[SourceLine, set[Event]] = defaultdict(set)
        for word, event, loops in self._flags:
            for loop in loops:
                found[loop].update([event] if word.value else ())
        return found

    def __enter__(self) -> None:
        caller, self._cursor[0] = self._cursor[0], 0
        self._suspended.append(caller)
        self.callers.add(caller)
        self.calls += 1
        if self.calls == 1:
            self._is_clocked.value = 1
            self.stopwatch.tick()

    def __exit__(self, *error: object) -> None:
        if self.calls == 1:
            self.stopwatch.tick()
        self._is_clocked.value = 0
        self._cursor[0] = self._suspended.pop()

    def around(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function`, with each of its calls counted, but not the time that counting takes."""
        cursor, own = self._cursor, self.own_tally

        def measured(*args: object, **kwargs: object) -> Any:
            self.__enter__()
            try:
                cursor[0] = own
                return function(*args, **kwargs)
            finally:
                if self.calls > 1:
                    cursor[0] = 0
                self.__exit__()

        return measured

    def passing_on(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function`, for a call that was counted but that this meter's code cannot serve."""

        def unmeasured(*args: object, **kwargs: object) -> Any:
            self.calls -= 1
            self._cursor[0] = 0
            return function(*args, **kwargs)

        return unmeasured
