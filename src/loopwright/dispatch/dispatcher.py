"""The object that `jit` returns."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from multiprocessing.reduction import ForkingPickler
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

from loopwright import source
from loopwright.dispatch import observing
from loopwright.dispatch.binding import (
    MOST_REFUSALS,
    argument_types,
    binder,
    call_plainly,
    outline_of,
    parameter_names,
)
from loopwright.dispatch.numba_methods import NumbaMethods
from loopwright.dispatch.racing import Race
from loopwright.errors import NotCompilable, PerformanceWarning, UnsupportedError
from loopwright.options import Options
from loopwright.runtime import errstate
from loopwright.runtime.support import obstacle

if TYPE_CHECKING:
    from loopwright.dispatch.specialiser import Specialiser
    from loopwright.report import Report
    from loopwright.report.splitting import SplitReport


def is_disabled() -> bool:
    """Whether CPython runs everything: by the user's wish, or since nothing can be compiled."""
    return _is_switched_off() or obstacle() is not None


def _is_switched_off() -> bool:
    return os.environ.get("LOOPWRIGHT_DISABLE_JIT", "").lower() not in ("", "0", "false")


@functools.cache
def _warn_of_obstacle() -> None:
    if not _is_switched_off() and (reason := obstacle()):
        warnings.warn(f"{reason}, so CPython runs your functions", PerformanceWarning, stacklevel=2)


def _of_function(name: str) -> property:
    """An attribute that is read from the plain function, and written to it."""
    return property(
        lambda self: getattr(self.py_func, name),
        lambda self, value: setattr(self.py_func, name, value),
    )


class Dispatcher(NumbaMethods):
    """A function that is compiled for each combination of argument types that it meets.

    `__call__` is a slot that holds the native entry of the newest specialisation. An entry whose
    guards fail passes the call to the next, and the last to `_missed`, so a call that is served
    runs no Python code. All state is in slots, where `functools.wraps` does not copy it to a
    wrapper.
    """

    __slots__ = (
        "__call__",
        "__dict__",
        "__weakref__",
        "_bind",
        "_bound_code",
        "_parts",
        "_positional",
        "_record",
        "_refusals",
        "_refused",
        "_specialiser",
        "compilations",
        "py_func",
        "replace_with",
        "scope",
        "stand_in",
    )
    __call__: Callable[..., Any]
    __name__: str
    __qualname__: str
    __code__ = _of_function("__code__")
    __defaults__ = _of_function("__defaults__")
    __kwdefaults__ = _of_function("__kwdefaults__")

    def __init__(
        self, function: FunctionType, options: Options, cache: bool, declared: Sequence[Any] = ()
    ) -> None:
        source.capture(function)
        functools.update_wrapper(self, function)
        self.py_func = function
        self.options = options
        self.cache = cache
        self.declared = declared
        self.signatures = [each.args for each in declared if hasattr(each, "args")]
        #: Dispatchers with the same scope share the code that they keep in memory.
        self.scope: object = None if cache else object()
        #: Where it notes its times, if it is measured.
        self._record: observing.Record | None = None
        self._specialiser: Specialiser | None = None
        self._bound_code: object = None
        self.compilations = self._refusals = 0
        #: Gives what runs in place of code that is refused. It is asked once for each outline.
        self.replace_with: Callable[[UnsupportedError], Callable[..., Any]] | None = None
        #: What runs in place of the plain function where floating-point errors are acted on.
        self.stand_in: Callable[..., Any] | None = None
        self._refused: dict[tuple[object, ...], Callable[..., Any]] = {}
        self._parts: dict[FunctionType, Dispatcher] = {}
        self._positional: Callable[..., Any] = self._specialise
        _warn_of_obstacle()
        self.__call__ = function if is_disabled() else self._bind_and_call

    def explain(self, /, *args: object, **kwargs: object) -> Report | SplitReport:
        """Compile for the types of these arguments, without running, and say what was done.

        If the function does not compile whole, say why, and what the calls so far have compiled.
        """
        try:
            types = argument_types(self.py_func, self._binder()(*args, **kwargs), self)
            return self._get_specialiser().explain(types)
        except UnsupportedError as refusal:
            if not self._may_fall_back(refusal):
                raise refusal.without_frames() from None
            from loopwright.report.splitting import SplitReport

            parts = [each for each in self._parts.values() if each is not self]
            splits = (getattr(each.replace_with, "notice", None) for each in (self, *parts))
            reasons = [reason for each in splits if each for reason in each.reasons.values()]
            reports = [report for each in parts for report in each._get_specialiser().reports()]
            return SplitReport(self.py_func, refusal, reasons, reports)

    def profile(self, /, *args: object, **kwargs: object) -> Report | SplitReport:
        """Make this call once, and say where its time went, without that of compiling.

        A copy of the function is compiled with marks, so other calls are not slowed.
        """

        @functools.cache
        def twin_of(other: Any) -> Any:
            return other._twin(record) if other is self or type(other) is Dispatcher else other

        with observing.observe(sees_all=False) as observer:
            record = observer.record_of(self.py_func, self.options)
            record.twin_of = twin_of
            twin_of(self)(*args, **kwargs)
        return record.reports()[0]

    def _twin(self, record: observing.Record) -> Dispatcher:
        """One like this, which has compiled nothing yet and is measured."""
        twin = object.__new__(type(self))
        Dispatcher.__init__(twin, self.py_func, self.options, self.cache, self.declared)
        vars(twin).update(vars(self))
        twin._record, twin.__call__ = record, twin._bind_and_call
        return twin

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<compiled function {self.__qualname__}>"

    def __copy__(self) -> Dispatcher:
        return self

    def __deepcopy__(self, memo: object) -> Dispatcher:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _reduce(self, share_main=False)

    def _bind_and_call(self, /, *args: object, **kwargs: object) -> Any:
        try:
            arguments = self._binder()(*args, **kwargs)
        except UnsupportedError as refusal:
            run = self._fall_back(refusal)
        else:
            return self._positional(*arguments)
        run.__defaults__, run.__kwdefaults__ = self.__defaults__, self.__kwdefaults__
        return run(*args, **kwargs)

    def _missed(self, /, *args: object, **kwargs: object) -> Any:
        """The end of the chain, where a function's parameters were all positional."""
        if kwargs or len(args) != self.py_func.__code__.co_argcount:
            return self._bind_and_call(*args, **kwargs)
        if self._refused and (run := self._refused.get(self._outline(args))):
            self._refusals += 1
            if self._refusals == MOST_REFUSALS and self._is_helper():
                run.__defaults__ = self.__defaults__
                self.__call__ = run
            return run(*args)
        if not self._is_all_positional():
            return self._specialise(*self._binder()(*args))
        return self._specialise(*args)

    def _is_helper(self) -> bool:
        """Whether it serves only a split function, and has never compiled."""
        is_part = self._parts.get(self.py_func) is self
        return is_part and hasattr(self.replace_with, "notice") and not self.compilations

    def _outline(self, arguments: tuple[object, ...]) -> tuple[object, ...]:
        return id(self.py_func.__code__), *map(outline_of, arguments)

    def _specialise(self, *arguments: object) -> Any:
        if self.options.nopython and any(map(self._takes_as_plain, arguments)):
            return self._on_plain_views(self._positional, arguments)
        function, outline = self.py_func, self._outline(arguments)
        run = self._refused.get(outline)
        if run is None and errstate.is_quiet():
            try:
                native = self._load(arguments)
            except UnsupportedError as refusal:
                run = self._refused[outline] = self._fall_back(refusal)
                if not self.compilations and self._is_all_positional():
                    self.__call__ = self._missed
            else:
                if native:
                    return native(*arguments)
        run = run or self.stand_in
        if run is None and (record := self._get_record()):
            cause = "Floating-point errors are acted on, as under `np.errstate`"
            reason = UnsupportedError(cause, "test the result with `np.isfinite`")
            run = record.in_cpython(function, reason).around(function)
        return call_plainly(run or function, function.__code__, arguments)

    def _load(self, arguments: tuple[object, ...]) -> Callable[..., Any] | None:
        tried = self._positional
        try:
            with observing.compiling():
                types = argument_types(self.py_func, arguments, self)
        except OverflowError as error:
            if self.options.nopython or not self.options.fall_back:
                raise
            raise UnsupportedError(str(error), "use a float") from None
        with observing.compiling(), (specialiser := self._get_specialiser()).lock:
            if self._positional != tried:
                # Another thread has loaded code meanwhile, which may serve.
                return self._positional
            if native := specialiser.load(arguments, types):
                self._chain(specialiser)
                self._note_signature(arguments)
            return native.run if native else None

    def _may_fall_back(self, refusal: UnsupportedError) -> bool:
        is_wanted = not self.options.nopython or isinstance(refusal, NotCompilable)
        return self.options.fall_back and is_wanted

    def _fall_back(self, refusal: UnsupportedError) -> Callable[..., Any]:
        if not self._may_fall_back(refusal):
            raise refusal.without_frames() from None
        with observing.compiling():
            from loopwright.dispatch.splitting.fallback import FallBack

            record = self._get_record()
            self.replace_with = self.replace_with or FallBack(self.py_func, self._part, record)
            return self.replace_with(refusal)

    def _part(self, function: FunctionType) -> Dispatcher:
        """For a loop or a helper of a split function. Helpers may call each other in a circle."""
        if function not in self._parts:
            part = Dispatcher(function, replace(self.options, nopython=False), self.cache)
            self._parts[function], part._parts, part._record = part, self._parts, self._record
        return self._parts[function]

    def _chain(self, specialiser: Specialiser) -> None:
        if self._is_all_positional():
            self.__call__ = self._positional = specialiser.chain(self._missed)
        else:
            self._positional = specialiser.chain(self._specialise)
            self.__call__ = self._bind_and_call
        if specialiser.may_race:
            settle = functools.partial(setattr, self, "__call__", self.__call__)
            self.__call__ = Race(self.__call__, self.py_func, settle, specialiser.is_without_numpy)

    def _is_all_positional(self) -> bool:
        code = self.py_func.__code__
        return len(parameter_names(code)) == code.co_argcount

    def _binder(self) -> Callable[..., tuple[object, ...]]:
        function = self.py_func
        if (
            self._bound_code is not function.__code__
            or self._bind.__defaults__ is not function.__defaults__
            or self._bind.__kwdefaults__ is not function.__kwdefaults__
        ):
            self._bind: Callable[..., tuple[object, ...]] = binder(function)
            self._bound_code = function.__code__
        return self._bind

    def _get_specialiser(self) -> Specialiser:
        from loopwright.dispatch.specialiser import Specialiser

        with Specialiser.lock:
            if self._specialiser is None:
                self._specialiser = Specialiser(self, self._get_record())
        return self._specialiser

    def _get_record(self) -> observing.Record | None:
        self._record = self._record or observing.record_of(self.py_func, self.options)
        return self._record


def _reduce(dispatcher: Dispatcher, share_main: bool) -> tuple[Any, ...]:
    from loopwright.dispatch.pickling import reduce_dispatcher

    return reduce_dispatcher(dispatcher, share_main)


# The workers of `multiprocessing`, unlike others, run functions of their own copy of the script.
ForkingPickler.register(Dispatcher, functools.partial(_reduce, share_main=True))
