"""Find an object again from the `Path` by which the compiler reached it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import CodeType, FunctionType
from typing import Any
from weakref import WeakValueDictionary

from loopwright.runtime.boundary import Path, Step

#: What a path leads to where a name is not defined.
ABSENT = object()
#: What a step raises where there is nothing.
LOOK_UP_ERRORS = (AttributeError, LookupError, TypeError, ValueError)


_PINNED: WeakValueDictionary[int, object] = WeakValueDictionary()


def pin(value: object) -> Path:
    """A path that leads to `value` in this process, for as long as something else holds it."""
    _PINNED[id(value)] = value
    return (Step("pinned", id(value)),)


def follow(function: FunctionType, path: Path, arguments: Sequence[object] = ()) -> object:
    """The object that `path` leads to now, or `ABSENT`."""
    current: object = function
    try:
        for step in path:
            current = take(arguments if step.kind == "argument" else current, step)
    except LookupError:
        return ABSENT
    return current


def take(start: object, step: Step) -> object:
    """One step from `start`, which for an `argument` step is the arguments of the call.

    Raises `LookupError` if there is nothing there.
    """
    try:
        return _LOOK_UP[step.kind](start, step.key)
    except LOOK_UP_ERRORS as error:
        raise LookupError(step.key) from error


def is_keyword_only(code: CodeType, parameter: str) -> bool:
    return code.co_varnames.index(parameter) >= code.co_argcount


def _default(function: Any, name: str) -> object:
    code = function.__code__
    if is_keyword_only(code, name):
        return function.__kwdefaults__[name]
    return function.__defaults__[code.co_varnames.index(name) - code.co_argcount]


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
    "default": _default,
    "attribute": getattr,
    "item": _item,
    "argument": _item,
    "pinned": lambda _, address: _PINNED[address],
}
