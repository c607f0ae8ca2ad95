"""What a split function calls while it runs."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from time import perf_counter
from types import FunctionType
from typing import Any, Protocol

from loopwright.dispatch.splitting.outlining import Mark, Outlined
from loopwright.errors import PerformanceWarning, Place, UnsupportedError

#: After this many calls that copy containers, CPython is given one to beat them.
_CALLS_BEFORE_TRIAL = 16
#: A loop that has been compiled this often, as for ever new strings, is left to CPython.
_MOST_COMPILATIONS = 16
_REFUSED = object()


class Compiled(Protocol):
    py_func: FunctionType
    copies_containers: bool
    compilations: int
    replace_with: Callable[[UnsupportedError], Callable[..., Any]] | None

    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...


Compiler = Callable[[FunctionType], Compiled]


class Notice:
    """The one warning about a function."""

    def __init__(self, function: FunctionType) -> None:
        self._function, self._is_given = function, False

    def give(self, reason: UnsupportedError) -> None:
        if not self._is_given:
            self._is_given, code = True, self._function.__code__
            place = reason.caller or reason.place or Place(code.co_filename, code.co_firstlineno)
            text = f"CPython runs a loop of `{code.co_name}`. {reason}"
            module = self._function.__module__
            warnings.warn_explicit(text, PerformanceWarning, place.file, place.line, module)


class Race:
    """Calls a compiled function, unless copying its containers takes longer than CPython does.

    CPython is given a trial, which goes on for as long as it stays ahead in total.
    """

    def __init__(self, compiled: Compiled) -> None:
        self._compiled = compiled
        self._calls, self._seconds, self._lead = 0, 0.0, 0.0

    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        compiled = self._compiled
        if compiled.compilations > _MOST_COMPILATIONS:
            return compiled.py_func(*args, **kwargs)
        if not compiled.copies_containers or self._lead < 0:
            return compiled(*args, **kwargs)
        is_trial, start = self._calls >= _CALLS_BEFORE_TRIAL, perf_counter()
        result = (compiled.py_func if is_trial else compiled)(*args, **kwargs)
        seconds = perf_counter() - start
        if is_trial:
            self._lead += self._seconds / self._calls - seconds
        else:
            self._calls, self._seconds = self._calls + 1, self._seconds + seconds
        return result


class Loop:
    def __init__(
        self, outlined: Outlined, place: Place, compiler: Compiler, notice: Notice
    ) -> None:
        compiled = compiler(outlined.function)
        compiled.replace_with = self._refused
        self._race, self._marks = Race(compiled), outlined.marks
        self._place, self._notice = place, notice

    def _refused(self, reason: UnsupportedError) -> Callable[..., Any]:
        self._notice.give(reason)
        return lambda *_: _REFUSED

    def run(self, inputs: tuple[object, ...] | None) -> tuple[object, ...] | None:
        """`FINISHED` and the outputs; or what the loop returned; or `None` if it has not run."""
        if inputs is None:
            cause = "This loop may read a variable that has no value yet"
            self._notice.give(UnsupportedError(cause, "assign it before the loop", self._place))
            return None
        result = self._race.run(*inputs, *self._marks)
        if type(result) is tuple and result and result[0] is Mark.FINISHED:
            return result
        return None if result is _REFUSED else (result,)
