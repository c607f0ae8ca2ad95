"""`jit`, with its own options and those of Numba's decorator."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, overload

from loopwright.dispatch.dispatcher import Dispatcher
from loopwright.options import Options
from loopwright.runtime.classes import is_compiled

#: Numba's options that change nothing here, and the values that each may have.
_NUMBA_OPTIONS: dict[str, tuple[object, ...]] = {
    "boundscheck": (True, False, None),
    "error_model": ("python", "numpy"),
    "inline": ("always", "never", True, False),
    "nogil": (True, False),
}
_FASTMATH_FLAGS = {"afn", "arcp", "contract", "fast", "ninf", "nnan", "nsz", "reassoc"}


@overload
def jit(function: Callable[..., Any], /, **options: Any) -> Dispatcher: ...
@overload
def jit(
    signature: str | list[str] | None = None, /, **options: Any
) -> Callable[[Callable[..., Any]], Dispatcher]: ...
def jit(
    first: Any = None,
    /,
    *,
    fastmath: bool | Iterable[str] = False,
    parallel: bool = True,
    cache: bool = True,
    disable: str | Iterable[str] = (),
    nopython: bool | None = False,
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

    Signature strings and `nogil`, `inline`, `boundscheck` and `error_model` are
    accepted for code written for Numba.
    """
    _check_numba_options(numba_options)
    options = Options(
        _allows_fastmath(fastmath), bool(parallel), _passes(disable), nopython=bool(nopython)
    )
    signatures = _signatures(first)

    def decorate(target: Any) -> Dispatcher:
        function = _plain_function(target)
        declared = []
        for text in signatures or ():
            from loopwright.dispatch.signatures import parse

            declared.append(parse(text, function))
        return Dispatcher(function, options, bool(cache), tuple(declared))

    return decorate(first) if signatures is None else decorate


@overload
def njit(function: Callable[..., Any], /, **options: Any) -> Dispatcher: ...
@overload
def njit(
    signature: str | list[str] | None = None, /, **options: Any
) -> Callable[[Callable[..., Any]], Dispatcher]: ...
def njit(first: Any = None, /, **options: Any) -> Any:
    """`jit` with `nopython=True`."""
    return jit(first, **{"nopython": True, **options})


def _plain_function(target: Any) -> FunctionType:
    function = target.py_func if is_compiled(target) else target
    if isinstance(function, FunctionType):
        return function
    if isinstance(target, staticmethod | classmethod):
        raise TypeError(f"put @jit below @{type(target).__name__}, next to the function")
    raise TypeError(f"jit compiles a Python function, which {target!r} is not")


def _signatures(first: object) -> list[str] | None:
    """`None` if `first` is the thing to decorate. Numba's own type objects are passed over."""
    items = first if isinstance(first, list | tuple) else [first]
    if all(item is None or isinstance(item, str) or _is_numba_type(item) for item in items):
        return [item for item in items if isinstance(item, str)]
    return None


def _is_numba_type(item: object) -> bool:
    if isinstance(item, tuple):
        return all(map(_is_numba_type, item))
    return type(item).__module__.startswith(("numba.core.types", "numba.core.typing"))


def _check_numba_options(options: dict[str, object]) -> None:
    for name, value in options.items():
        if name not in _NUMBA_OPTIONS:
            known = ", ".join(
                ["fastmath", "parallel", "cache", "disable", "nopython", *_NUMBA_OPTIONS]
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
