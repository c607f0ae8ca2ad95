"""What a split function calls while it runs."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any, Protocol

import numpy as np

from loopwright import source
from loopwright.dispatch.binding import MOST_REFUSALS
from loopwright.dispatch.splitting.outlining import Mark, Outlined
from loopwright.errors import PerformanceWarning, Place, UnsupportedError

#: An array with fewer elements is not worth compiling a few statements for.
_LARGE_ARRAY = 4096
_REFUSED, _PUT_OFF = object(), object()


class Compiled(Protocol):
    compilations: int
    replace_with: Callable[[UnsupportedError], Callable[..., Any]] | None
    stand_in: Callable[..., Any] | None

    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...


Compiler = Callable[[FunctionType], Compiled]


class Notice:
    """The `reasons` why CPython has run a function's loops. The first is given as a warning."""

    def __init__(self, function: FunctionType) -> None:
        self._function = function
        self.reasons: dict[Place, UnsupportedError] = {}

    def give(self, reason: UnsupportedError) -> None:
        code, is_first = self._function.__code__, not self.reasons
        place = reason.caller or reason.place or Place(code.co_filename, code.co_firstlineno)
        self.reasons.setdefault(place, reason)
        if is_first:
            text = f"CPython runs a loop of `{code.co_name}`. {reason}"
            module = self._function.__module__
            warnings.warn_explicit(text, PerformanceWarning, place.file, place.line, module)

    def once(self, reason: UnsupportedError) -> CellType:
        """Holds a function that gives this reason and then empties the cell."""

        def give() -> None:
            cell.cell_contents = None
            self.give(reason)

        return (cell := CellType(give))


class Part:
    """A loop; or, without a `notice`, some statements that may be on large arrays."""

    def __init__(
        self, outlined: Outlined, place: Place, compiler: Compiler, notice: Notice | None
    ) -> None:
        self._compiled, self._marks = compiler(outlined.function), outlined.marks
        self._compiled.replace_with = self._refused
        # Only compiling shows that the lines mean the same in a function of their own.
        self._compiled.stand_in = lambda *_: _PUT_OFF
        self._place, self._notice, self._refusals = place, notice, 0
        #: The `def` that was made for it, which the user has never seen.
        self._header = source.capture(outlined.function).lines[max(place.line - 2, 0)]
        #: Holds `run`, or `None` once it is no longer worth asking.
        self.cell = CellType(self.run)

    def _refused(self, reason: UnsupportedError) -> Callable[..., Any]:
        if reason.place and reason.place.text == self._header:
            reason = UnsupportedError(reason.cause, reason.rewrite, self._place)
        if self._notice:
            self._notice.give(reason)
        return lambda *_: _REFUSED

    def run(self, inputs: tuple[Any, ...] | None) -> tuple[object, ...] | None:
        """`FINISHED` and the outputs; or what it returned; or `None` if it has not run."""
        if inputs is None:
            cause = "This loop may read a variable that has no value yet"
            self._refused(UnsupportedError(cause, "assign it before the loop", self._place))
            return self._declined()
        if not self._notice:
            sizes = [value.size for value in inputs if type(value) is np.ndarray]
            if not sizes or max(sizes) < _LARGE_ARRAY:
                return None if sizes else self._declined()
        result = self._compiled(*inputs, *self._marks)
        if type(result) is tuple and result and result[0] is Mark.FINISHED:
            return result
        if result is _PUT_OFF:
            return None
        return self._declined() if result is _REFUSED else (result,)

    def _declined(self) -> tuple[object, ...] | None:
        self._refusals += 1
        if self._refusals >= MOST_REFUSALS and not self._compiled.compilations:
            self.cell.cell_contents = None
        return None
