"""Where CPython stands in for code that did compile: it is faster, or its integers are wider."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from time import perf_counter_ns
from types import FunctionType
from typing import Any

from loopwright.dispatch.binding import call_plainly
from loopwright.errors import PerformanceWarning
from loopwright.runtime.boundary import Array, Interface, parts_of
from loopwright.runtime.native import RUNTIME

#: Compiled code is kept for good after so many calls in which copying was not the trouble.
_CALLS_TO_TRUST = 16
#: Copying is the trouble in a call of at least so many nanoseconds, and so many times its kernel's.
_SHORTEST_CALL, _COPYING_SHARE = 3_000, 3
#: CPython gets its trial once so many times the kernel's time is spent, as it may be far slower.
_PATIENCE = 500
#: For a kernel of up to so many nanoseconds, a trial costs less than compiling did.
_BRIEF_KERNEL = 200_000


class Race:
    """For a function that may spend its time copying containers, or calling Python.

    CPython gets a trial, which goes on while it stays ahead in total. Else `settle` is called.
    """

    def __init__(
        self,
        compiled: Callable[..., Any],
        plain: Callable[..., Any],
        settle: Callable[[], None],
        lacks_numpy: bool,
    ) -> None:
        """Without NumPy no rounding is left open, so nothing shows which of the two has run."""
        self._longest_free_trial = _BRIEF_KERNEL * lacks_numpy
        self._compiled, self._plain, self._settle = compiled, plain, settle
        self._good_calls = self._spent = self._kernel = self._previous = self._latest = (
            self._lead
        ) = 0

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        assert RUNTIME.loaded is not None
        patience = _PATIENCE * (self._kernel > self._longest_free_trial)
        is_trial, process = self._spent > patience * self._kernel, RUNTIME.loaded.process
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
        share = _COPYING_SHARE * (self._kernel > self._longest_free_trial)
        if self._kernel and taken > max(_SHORTEST_CALL, share * self._kernel):
            # A call that had to compile says nothing, so only the lesser of two in a row counts.
            self._latest = min(taken, self._previous)
            self._spent += self._latest
        else:
            self._good_calls += 1
        self._previous = taken


class Repeater:
    """Has CPython make a call whose integers grew too wide before it had any effect."""

    def __init__(self, function: FunctionType) -> None:
        self._function, self._has_warned = function, False

    def __call__(self, *arguments: object) -> Any:
        code = self._function.__code__
        if not self._has_warned:
            self._has_warned = True
            text = f"CPython runs `{code.co_name}` where its integers need more than 64 bits"
            warnings.warn_explicit(text, PerformanceWarning, code.co_filename, code.co_firstlineno)
        return call_plainly(self._function, code, arguments)


def has_no_overloads(interface: Interface) -> bool:
    """Otherwise CPython might run other code than the compiler saw, or pass C other pointers."""
    calls_c = any(hasattr(each.function, "argtypes") for each in interface.callouts)
    return not (calls_c or any(path[0].kind == "pinned" for path in interface.assumed))


def is_without_numpy(interface: Interface) -> bool:
    seen = interface.assumed.values()
    names = (getattr(x, "__module__", None) or getattr(x, "__name__", "") for x in seen)
    has_arrays = any(isinstance(x, Array) for each in interface.crossings() for x in parts_of(each))
    return not (has_arrays or any(str(name).startswith(("numpy", "scipy")) for name in names))
