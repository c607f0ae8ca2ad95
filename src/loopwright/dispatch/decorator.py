"""`jit`, with its own options and those of Numba's decorator."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType
from typing import TYPE_CHECKING, Any, overload

from loopwright.dispatch import signatures
from loopwright.dispatch.binding import parameter_names
from loopwright.dispatch.converting import converting
from loopwright.dispatch.dispatcher import Dispatcher
from loopwright.options import Options
from loopwright.runtime.classes import is_compiled
from loopwright.stdlib.declarations import declared_by

if TYPE_CHECKING:
    from loopwright.dispatch.static_types import Compiled, Decorator, P, R, Signatures

#: Numba's options that change nothing here, and the values that each may have.
_NUMBA_OPTIONS: dict[str, tuple[object, ...]] = {
    "boundscheck": (True, False, None),
    "error_model": ("python", "numpy"),
    "inline": ("always", "never", True, False),
    "nogil": (True, False),
    "debug": (True, False),
    "forceinline": (True, False),
    "looplift": (True, False),
    "no_cfunc_wrapper": (True, False),
    "no_cpython_wrapper": (True, False),
    "no_rewrites": (True, False),
    "_nrt": (True, False),
}
_FASTMATH_FLAGS = {"afn", "arcp", "contract", "fast", "ninf", "nnan", "nsz", "reassoc"}


@overload
def jit(function: Callable[P, R], /, **options: Any) -> Compiled[P, R]: ...
@overload
def jit(signature: Signatures = None, /, **options: Any) -> Decorator: ...
def jit(
    first: Any = None,
    /,
    *,
    fastmath: bool | Iterable[str] = False,
    parallel: bool = True,
    cache: bool = True,
    disable: str | Iterable[str] = (),
    nopython: bool | None = False,
    locals: Mapping[str, object] | None = None,
    forceobj: bool = False,
    **numba_options: Any,
) -> Any:
    """Compile a function on its first call with each combination of argument types.

    Use it as `@jit` or `@jit(...)`. The compiled function gives the same answer as the plain one,
    which it keeps as `py_func`; its `explain(*args)` says what happened to each loop.

    - `fastmath`: allow reassociation, fused multiply-add and parallel reductions.
    - `parallel`: allow threads.
    - `cache`: keep the machine code on disk, for later processes.
    - `disable`: the names of passes to skip.
    - `nopython`: raise `UnsupportedError` for what cannot be compiled. Otherwise CPython runs the
      function, and each of its loops that can be compiled is.
    - `locals`: types by the names of variables, to which what is assigned is converted.

    A signature, or a list of them, converts the numbers among the arguments and the result. Numba's
    other options are accepted, and change nothing.
    """
    first = numba_options.pop("signature_or_function", first)
    _check_numba_options(numba_options)
    options = Options(
        _allows_fastmath(fastmath),
        bool(parallel),
        _passes(disable),
        nopython=bool(nopython) and not forceobj,
    )
    is_bare = not (first is None or isinstance(first, list) or signatures.is_signature(first))
    declared = [] if is_bare else signatures.listed(first)
    variables = {name: declared_by(type_) for name, type_ in (locals or {}).items()}

    def decorate(target: Any) -> Dispatcher:
        function = plain_function(target)
        count = len(parameter_names(function.__code__))
        rows = [signatures.row_of(each, count, function.__qualname__) for each in declared]
        return Dispatcher(converting(function, rows, variables), options, bool(cache), declared)

    return decorate(first) if is_bare else decorate


@overload
def njit(function: Callable[P, R], /, **options: Any) -> Compiled[P, R]: ...
@overload
def njit(signature: Signatures = None, /, **options: Any) -> Decorator: ...
def njit(first: Any = None, /, **options: Any) -> Any:
    """`jit` with `nopython=True`."""
    return jit(first, **{"nopython": True, **options})


def jit_module(**options: Any) -> None:
    """Put `njit` on each function that the calling module has defined so far."""
    scope = sys._getframe(1).f_globals
    for name, value in list(scope.items()):
        if isinstance(value, FunctionType) and value.__module__ == scope["__name__"]:
            scope[name] = njit(value, **options)


def plain_function(target: Any) -> FunctionType:
    function = target.py_func if is_compiled(target) else target
    if isinstance(function, FunctionType):
        return function
    if isinstance(target, staticmethod | classmethod):
        raise TypeError(f"put @jit below @{type(target).__name__}, next to the function")
    raise TypeError(f"jit compiles a Python function, which {target!r} is not")


def _check_numba_options(options: dict[str, object]) -> None:
    for name, value in options.items():
        if name not in _NUMBA_OPTIONS:
            known = ", ".join(
                ["fastmath", "parallel", "cache", "disable", "nopython", "locals", *_NUMBA_OPTIONS]
            )
            raise TypeError(f"jit has no option `{name}`; its options are {known}")
        if value not in _NUMBA_OPTIONS[name] and not (name == "inline" and callable(value)):
            allowed = ", ".join(map(repr, _NUMBA_OPTIONS[name]))
            raise ValueError(f"`{name}` must be one of {allowed}, not {value!r}")


def _allows_fastmath(fastmath: bool | Iterable[str]) -> bool:
    """A set of LLVM's flags counts only if it allows all that `fastmath=True` does."""
    if not isinstance(fastmath, Iterable):
        return bool(fastmath)
    flags = {fastmath} if isinstance(fastmath, str) else set(fastmath)
    if unknown := sorted(flags - _FASTMATH_FLAGS):
        raise ValueError(f"`fastmath` is True, False or a set of LLVM's flags, not {unknown[0]!r}")
    if isinstance(fastmath, dict):
        flags = {flag for flag in flags if fastmath[flag]}
    return "fast" in flags or {"reassoc", "contract"} <= flags


def _passes(disable: str | Iterable[str]) -> frozenset[str]:
    names = frozenset(filter(None, disable.split(",")) if isinstance(disable, str) else disable)
    if names:
        from loopwright.pipeline import PIPELINE

        optional = list(dict.fromkeys(step.name for step in PIPELINE if not step.required))
        if unknown := sorted(names.difference(optional), key=str):
            raise ValueError(
                f"there is no pass {unknown[0]!r} to disable; choose from {', '.join(optional)}"
            )
    return names
