"""Measured runs: of one call, for `f.profile`, or of all that a script calls."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

from loopwright import source
from loopwright.errors import UnsupportedError
from loopwright.options import Options
from loopwright.runtime.code import Site

if TYPE_CHECKING:
    from loopwright.pipeline import Compilation
    from loopwright.report import Report
    from loopwright.report.splitting import SplitReport
    from loopwright.runtime.loader import Specialisation
    from loopwright.runtime.meters import Activity, Meter

#: Process-wide, for the observed code may call from any thread.
_running: list[Observer] = []


@dataclass
class Use:
    """Measured code. `native` is there once it has been loaded."""

    compilation: Compilation
    meter: Meter
    native: Specialisation | None = None


class Record:
    """All that is measured of one function, with its parts and their helpers if it is split.

    `twin_of` gives the measured copy of a compiled function, for a split function to call.
    """

    def __init__(self, function: FunctionType, observer: Observer) -> None:
        self.function, self.observer = function, observer
        self.twin_of: Callable[[Any], Callable[..., Any]] | None = None
        #: By their object code, which holds the addresses of their meters.
        self.uses: dict[bytes, Use] = {}
        #: What has kept functions in CPython, and for each of those, what has kept its loops.
        self.refusals: list[UnsupportedError] = []
        self.reasons: list[dict[Any, UnsupportedError]] = []
        self._in_cpython: dict[CodeType, Meter] = {}

    def at_boundary(self, function: FunctionType) -> Meter:
        """A meter for new code of the function."""
        from loopwright.runtime.meters import Activity

        return self._new_meter(function, Activity.CROSSING)

    def _new_meter(self, function: FunctionType, activity: Activity) -> Meter:
        from loopwright.report.listing import first_line
        from loopwright.runtime.meters import Meter, Work

        own = Work(first_line(source.innermost(function)), activity)
        return Meter(self.observer.stopwatch, own)

    def in_cpython(self, function: FunctionType, refusal: UnsupportedError) -> Meter:
        """The meter for the calls of a function that CPython makes."""
        from loopwright.runtime.meters import Activity

        if function.__code__ not in self._in_cpython:
            self.refusals.append(refusal)
            self._in_cpython[function.__code__] = self._new_meter(function, Activity.CPYTHON)
        return self._in_cpython[function.__code__]

    def reports(self) -> list[Report | SplitReport]:
        """One for what CPython ran, and one for each argument types that compiled whole."""
        from loopwright.report.splitting import SplitReport
        from loopwright.report.timing import Timing

        code, whole, parts = self.function.__code__, list[Use](), list[Use]()
        for use in self.uses.values():
            is_whole = source.digest(use.compilation.function.__code__) == source.digest(code)
            (whole if is_whole else parts).append(use)
        if code not in self._in_cpython:
            return [*_reports(whole)]
        own = self._in_cpython[code]
        timing = Timing.of([own, *self._in_cpython.values(), *(x.meter for x in parts)], own.calls)
        first, *others = self.refusals
        reasons = [*others, *(reason for each in self.reasons for reason in each.values())]
        split = SplitReport(self.function, first, reasons, _reports(parts), timing)
        return [split, *_reports(whole)]


def _reports(uses: list[Use]) -> list[Report]:
    """One for each function and argument types, however often a global made it compile again."""
    from loopwright.report import Report
    from loopwright.report.timing import Timing

    groups: dict[object, list[Use]] = defaultdict(list)
    for use in uses:
        made = use.compilation
        groups[made.function.__code__, repr(made.program.interface.parameters)].append(use)
    reports = []
    for group in groups.values():
        failures, meters = Counter[Site](), [use.meter for use in group]
        for use in group:
            failures.update(dict(use.native.guard_failures() if use.native else ()))
        timing = Timing.of(meters, sum(meter.calls for meter in meters))
        reports.append(Report(group[-1].compilation, list(failures.items()), timing))
    return reports


class Observer:
    """If it `sees_all`, each function that is compiled while it runs is measured."""

    def __init__(self, sees_all: bool) -> None:
        from loopwright.runtime.stopwatch import Stopwatch

        self.sees_all, self.stopwatch = sees_all, Stopwatch()
        self._records: dict[object, Record] = {}

    def record_of(self, function: FunctionType, options: Options) -> Record:
        """The closures of one `def` share it."""
        key = *(source.digest(x.__code__) for x in (function, source.innermost(function))), options
        return self._records.setdefault(key, Record(function, self))

    def reports(self) -> list[Report | SplitReport]:
        """Hottest first."""
        found = [report for record in self._records.values() for report in record.reports()]
        return sorted(found, key=lambda report: -report.timing.total if report.timing else 0)


@contextmanager
def observe(sees_all: bool) -> Iterator[Observer]:
    observer = Observer(sees_all)
    _running.append(observer)
    try:
        with observer.stopwatch.running():
            yield observer
    finally:
        _running.remove(observer)


def record_of(function: FunctionType, options: Options) -> Record | None:
    """Its record, if all functions are being measured, and it is not one of our own."""
    if not _running or source.is_ours(source.innermost(function).__code__.co_filename):
        return None
    return next((each.record_of(function, options) for each in _running if each.sees_all), None)


@contextmanager
def compiling() -> Iterator[None]:
    """The time inside is no line's."""
    with ExitStack() as stack:
        for observer in _running[:]:
            stack.enter_context(observer.stopwatch.paused())
        yield
