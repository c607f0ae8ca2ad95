"""Models: Python classes that say how a type of object lies in memory, and what it does.

The annotations of a model are its fields. Each is a number's class, a type variable, which stands
for whatever the program stores there, or a `Table` of either. A new object's numbers are zero and
its tables empty. Its methods, properties and special methods are the type's, and also:

    _first, _has_next, _next            iteration: a state, a test of it, and (item, next state)
    _last, _has_previous, _previous     the same backwards
    __array__(dtype)                    what NumPy makes of it
    _load(source, *types)               fills it from a Python object; false if that does not fit
    _create(), _store(target)           makes a Python object for it, and fills that

A model may inherit from another, and takes a member away by setting it to `None`.
"""

from __future__ import annotations

import importlib
import pkgutil
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

T = TypeVar("T")
K = TypeVar("K")
_Class = TypeVar("_Class", bound=type)


class Table(Generic[T]):
    """A row of entries, as many as `len` says. Compiled code checks no position."""

    def __init__(self) -> None:
        self._entries: list[Any] = []

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, position: int) -> T:
        entry: T = self._entries[position]
        return entry

    def __setitem__(self, position: int, entry: T) -> None:
        self._entries[position] = entry

    def __delitem__(self, position: int) -> None:
        """Let go of what the entry holds. It stays in its place."""
        self._entries[position] = None

    def grow(self, count: int) -> None:
        """Raise the number of entries to `count`."""
        self._entries += [None] * (count - len(self))


@dataclass(frozen=True, eq=False)
class Model:
    """`record` and `tables` give the declared type of each field, and of each table's entries."""

    python_class: type
    source: type
    record: dict[str, type | TypeVar]
    tables: dict[str, type | TypeVar]
    members: dict[str, object]

    @property
    def is_open(self) -> bool:
        """Whether it has a field for each name that the program uses, as an instance does."""
        return "_is_open" in self.members

    @property
    def holds_variables(self) -> bool:
        """Whether its fields stand for a function's variables, and so keep their constants."""
        return "_holds_variables" in self.members


_MODELS: dict[type, Model] = {}


def models(python_class: type) -> Callable[[_Class], _Class]:
    def register(source: _Class) -> _Class:
        hints = typing.get_type_hints(source)
        tables = {k: v.__args__[0] for k, v in hints.items() if typing.get_origin(v) is Table}
        record = {name: hint for name, hint in hints.items() if name not in tables}
        members = {k: v for base in source.__mro__[-2::-1] for k, v in vars(base).items()}
        kept = {name: member for name, member in members.items() if member is not None}
        _MODELS[python_class] = Model(python_class, source, record, tables, kept)
        return source

    return register


def open_model(python_class: type, *, holds_variables: bool = False) -> Model:
    flags = ["_is_open", *["_holds_variables"] * holds_variables]
    return Model(python_class, object, {}, {}, dict.fromkeys(flags, True))


def model_of(python_class: type) -> Model | None:
    _import_models()
    return _MODELS.get(python_class)


@cache
def _import_models() -> None:
    containers = importlib.import_module(f"{__package__}.containers")
    for module in pkgutil.iter_modules(containers.__path__, f"{containers.__name__}."):
        importlib.import_module(module.name)
