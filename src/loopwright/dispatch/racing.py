"""Leaves to CPython a function that spends its time copying containers in and out."""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter_ns
from typing import Any

from loopwright.runtime.native import RUNTIME

#: Compiled code is kept for good after so many calls in which copying was not the trouble.
_CALLS_TO_TRUST = 16
#: Copying is the trouble in a call of at least so many nanoseconds, and so many times its kernel's.
_SHORTEST_CALL, _COPYING_SHARE = 3_000, 3
#: CPython gets its trial once so many times the kernel's time is spent, as it may be far slower.
_PATIENCE = 500


class Race:
    """CPython's trial goes on for as long as it stays ahead in total. Else `settle` is called."""

    def __init__(
        self, compiled: Callable[..., Any], plain: Callable[..., Any], settle: Callable[[], None]
    ) -> None:
        self._compiled, self._plain, self._settle = compiled, plain, settle
        self._good_calls = self._spent = self._kernel = self._previous = self._latest = (
            self._lead
        ) = 0

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        assert RUNTIME.loaded is not None
        is_trial, process = self._spent > _PATIENCE * self._kernel, RUNTIME.loaded.process
        process.kernel_nanoseconds, start = 0, perf_counter_ns()
        result = (self._plain if is_trial else self._compiled)(*args, **kwargs)
        taken = perf_counter_ns() - start
        if is_trial:
            self._lead += self._latest - taken
        else:
            self._note(taken, process.kernel_nanoseconds)
        if self._lead < 0 or self._good_calls >= _CALLS_TO_TRUST:
            self._settle()
        return result

    def _note(self, taken: int, kernel: int) -> None:
        """A quick kernel is timed only now and then."""
        self._kernel = kernel or self._kernel
        if self._kernel and taken > max(_SHORTEST_CALL, _COPYING_SHARE * self._kernel):
            # A call that had to compile says nothing, so only the lesser of two in a row counts.
            self._latest = min(taken, self._previous)
            self._spent += self._latest
        else:
            self._good_calls += 1
        self._previous = taken
