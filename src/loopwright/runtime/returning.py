"""Results that hold an object of the call's own, as in `return self`.

The code is shared by all such objects, so it returns a placeholder that is then looked up.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import is_not
from types import FunctionType
from typing import Any

from loopwright.runtime.boundary import BoundaryType, Constant, Either, Interface, Path, Tuple
from loopwright.runtime.classes import is_plain_tuple
from loopwright.runtime.expectations import Similar, expectations
from loopwright.runtime.paths import follow


@dataclass(frozen=True)
class _Placeholder:
    path: Path


def with_placeholders(function: FunctionType, interface: Interface) -> Interface:
    """`interface` with placeholders in its result; the same object if it needs none."""
    expected = expectations(function, replace(interface, result=Constant(None)))
    paths = {
        id(interface.assumed[path]): path
        for path, each in expected.items()
        if isinstance(each, Similar) and each.value is None and each.kind not in (str, bytes)
    }
    replaced = []

    def convert(type_: BoundaryType) -> BoundaryType:
        match type_:
            case Constant(value) if id(value) in paths:
                replaced.append(value)
                return Constant(_Placeholder(paths[id(value)]))
            case Tuple(items):
                return replace(type_, items=tuple(map(convert, items)))
            case Either(members):
                return Either(tuple(map(convert, members)))
        return type_

    result = convert(interface.result)
    return replace(interface, result=result) if replaced else interface


def filling_placeholders(function: FunctionType, entry: Callable[..., Any]) -> Callable[..., Any]:
    """`entry`, with the objects themselves in its result."""

    def call(*arguments: object, **keywords: object) -> object:
        return _filled(entry(*arguments, **keywords), function, arguments)

    return call


def _filled(result: object, function: FunctionType, arguments: tuple[object, ...]) -> object:
    if type(result) is _Placeholder:
        return follow(function, result.path, arguments)
    if is_plain_tuple(result):
        items = [_filled(item, function, arguments) for item in result]
        return tuple.__new__(type(result), items) if any(map(is_not, items, result)) else result
    return result
