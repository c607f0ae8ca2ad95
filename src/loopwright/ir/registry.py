"""The table from operation names to the classes that give them meaning."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from loopwright.ir.core import Operation

_Class = TypeVar("_Class", bound=type[Operation])

_CLASSES: dict[str, type[Operation]] = {}


def register(cls: _Class) -> _Class:
    """Class decorator: operations named `cls.NAME` are instances of `cls` from now on."""
    register_family(cls, [cls.NAME])
    return cls


def register_family(cls: type[Operation], names: Iterable[str]) -> None:
    """Let one class serve several operations that differ only in name."""
    _CLASSES.update(dict.fromkeys(names, cls))


def operation_class(name: str) -> type[Operation]:
    """The class for `name`: plain `Operation` if it is unknown."""
    return _CLASSES.get(name, Operation)
