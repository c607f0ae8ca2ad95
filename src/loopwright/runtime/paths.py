"""Find an object again from the `Path` by which the compiler reached it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

from loopwright.runtime.boundary import Path, Step


def follow(function: FunctionType, path: Path, arguments: Sequence[object] = ()) -> object:
    """The object that `path` leads to now. Raises `LookupError` where it leads nowhere."""
    current: object = function
    for step in path:
        current = take(arguments if step.kind == "argument" else current, step)
    return current


def take(start: object, step: Step) -> object:
    """One step from `start`, which for an `argument` step is the arguments of the call."""
    try:
        return _LOOK_UP[step.kind](start, step.key)
    except (AttributeError, TypeError, ValueError) as error:
        raise LookupError(step.key) from error


def defaults(function: FunctionType) -> dict[str, object]:
    """The default of each parameter that has one."""
    code = function.__code__
    names = reversed(code.co_varnames[: code.co_argcount])
    positional = zip(names, reversed(function.__defaults__ or ()), strict=False)
    return dict(positional) | (function.__kwdefaults__ or {})


def _global(function: Any, name: str) -> object:
    scope = function.__globals__
    return scope[name] if name in scope else function.__builtins__[name]


def _closure(function: Any, name: str) -> object:
    return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents


def _item(sequence: Any, position: int) -> object:
    if not isinstance(sequence, tuple | list):
        raise LookupError(position)
    return sequence[position]


_LOOK_UP: dict[str, Callable[[Any, Any], object]] = {
    "global": _global,
    "closure": _closure,
    "default": lambda function, name: defaults(function)[name],
    "attribute": getattr,
    "item": _item,
    "argument": _item,
}
