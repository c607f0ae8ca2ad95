"""The registry of overloads: implementations of a function, chosen by its arguments' types."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from loopwright.stdlib import types

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Overload:
    """A chooser of implementations. It keeps `function` alive, whose address is its key."""

    function: object
    chooser: Callable[..., Any]

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.chooser)

    def may_take(self, count: int, keywords: Iterable[str]) -> bool:
        try:
            self._signature.bind(*range(count), **dict.fromkeys(keywords))
        except TypeError:
            return False
        return True


_OVERLOADS: dict[int, list[Overload]] = {}


def overloads_of(function: object) -> Sequence[Overload]:
    """The overloads of `function`, latest first."""
    return _OVERLOADS.get(id(function), ())


def overload(function: Callable[..., Any], **options: object) -> Callable[[_Function], _Function]:
    """Tell compiled code how to run `function`.

    The decorated function has the parameters of `function`, and is called when compiling with the
    types of the arguments. It returns the Python function to compile for them, or `None` to leave
    them to earlier overloads. Numba's `options`, such as `inline`, are accepted and ignored.
    """

    def register(chooser: _Function) -> _Function:
        _OVERLOADS.setdefault(id(function), []).insert(0, Overload(function, chooser))
        return chooser

    return register


def replaces(
    function: Callable[..., Any], when: Callable[[types.Type], bool] = lambda _: True
) -> Callable[[_Function], _Function]:
    """Overload `function` with one body, for the calls that fit it and whose types pass `when`."""

    def register(body: _Function) -> _Function:
        def chooser(*positional: types.Type, **named: types.Type) -> _Function | None:
            return body if all(map(when, (*positional, *named.values()))) else None

        chooser.__signature__ = inspect.signature(body)  # type: ignore[attr-defined]
        overload(function)(chooser)
        return body

    return register


def per_type(body: _Function) -> _Function:
    """Where an argument may have several types, compile `body` once for each."""
    return replaces(body)(body)


def is_number(type_: types.Type) -> bool:
    return isinstance(type_, types.Scalar)
