"""How closely the objects of a later call must match those that the compiler saw.

The compiler reads an object only through paths of their own. So an instance or a closure that a
call brings along may be any other of its shape, and one specialisation serves them all.
"""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import TypeAlias

import numpy as np

from loopwright.runtime.boundary import Callout, Constant, Interface, Path, is_compared_by_value
from loopwright.runtime.classes import HEAP_TYPE, is_users_method
from loopwright.runtime.paths import ABSENT

#: Which object it is does not matter, only what it holds.
_READ_BY_PARTS = (tuple, range, slice)


@dataclass(frozen=True)
class Identical:
    """This very object."""

    value: object = field(compare=False)
    address: int


@dataclass(frozen=True)
class Similar:
    """An object of exactly this class, which equals `value` if there is one.

    It is the object at the path `twin`, if there is one, and is not at any path in `others`.
    """

    kind: type
    value: object = None
    twin: Path | None = None
    others: tuple[Path, ...] = ()


Expectation: TypeAlias = Identical | Similar


def expectations(function: FunctionType, interface: Interface) -> dict[Path, Expectation]:
    """What each assumed path must lead to. A `Similar` keeps no instance or closure alive."""
    assumed: dict[Path, object] = {(): function, **interface.assumed}
    variable = _variable_paths(interface)
    pinned = {id(value) for path, value in assumed.items() if path not in variable}
    pinned.update(id(each) for each in held_objects(interface) if not is_compared_by_value(each))
    pinned.update(id(assumed[path[:-1]]) for path in assumed if _is_absent_default(path, assumed))
    paths_by_shape: defaultdict[object, dict[int, Path]] = defaultdict(dict)
    found: dict[Path, Expectation] = {}
    for path, value in sorted(assumed.items(), key=lambda pair: id(pair[1]) not in pinned):
        if _is_plain_number(value):
            found[path] = Similar(type(value), value)
            continue
        if isinstance(value, MethodType) and is_users_method(value):
            found[path] = Similar(MethodType)  # Each look-up makes a new one.
            continue
        alike = paths_by_shape[_shape(value)]
        if id(value) in pinned:
            found[path] = Identical(value, id(value))
        elif id(value) in alike:
            found[path] = Similar(type(value), twin=alike[id(value)])
        else:
            others = () if isinstance(value, _READ_BY_PARTS) else tuple(alike.values())
            equal = value if is_compared_by_value(value) else None
            found[path] = Similar(type(value), equal, others=others)
        if not isinstance(value, _READ_BY_PARTS):
            alike.setdefault(id(value), path)
    return found


def held_objects(interface: Interface) -> Iterator[object]:
    """The objects that compiled code returns, calls or passes to Python."""
    pending: list[object] = [interface.result, *interface.converted, *interface.callouts]
    for part in pending:
        if isinstance(part, Constant):
            yield part.value
        elif isinstance(part, Callout):
            yield part.function
            pending += [part.arguments, part.result]
        elif isinstance(part, tuple):
            pending += part
        elif is_dataclass(part) and not isinstance(part, type):
            pending += [getattr(part, each.name) for each in fields(part)]


def is_builtin(value: object) -> bool:
    """Whether `value` is NumPy's or ours: known to the compiler as a whole, and never changed."""
    owner = value if isinstance(value, FunctionType | type) else type(value)
    is_numpy = str(owner.__module__).partition(".")[0] == "numpy"
    return is_numpy or str(owner.__module__).startswith("loopwright.stdlib")


def is_instance(value: object) -> bool:
    """Whether `value` is an object that its class and its attributes describe."""
    kind = type(value)
    is_plain = kind in (object, SimpleNamespace) or bool(kind.__flags__ & HEAP_TYPE)
    return is_plain and not isinstance(value, type | ModuleType | enum.Enum | str | bytes)


def _variable_paths(interface: Interface) -> set[Path]:
    """Where the object may be another on each call: in an argument, or around an input."""
    around_inputs = set()
    for path in interface.inputs:
        while len(path) > 1 and path[-1].kind != "global" and path[0].kind != "pinned":
            around_inputs.add(path := path[:-1])
    variable: set[Path] = set()
    for path in sorted(interface.assumed, key=len):
        owner = path[:-1]
        in_argument = path[0].kind == "argument" and owner not in interface.assumed
        inherits = owner in variable and path[-1].kind != "global"
        if (in_argument or inherits or path in around_inputs) and _varies(interface.assumed[path]):
            variable.add(path)
    return variable


def _varies(value: object) -> bool:
    if is_compared_by_value(value) or isinstance(value, _READ_BY_PARTS) or is_users_method(value):
        return True
    is_users = isinstance(value, FunctionType) or is_instance(value)
    return is_users and not is_builtin(value) and value is not ABSENT


def _is_absent_default(path: Path, assumed: dict[Path, object]) -> bool:
    return assumed[path] is ABSENT and path[-1].kind == "default"


def _is_plain_number(value: object) -> bool:
    """Whether equal numbers of its type have the same bits, unlike `0.0` and `-0.0`."""
    if type(value) is float or isinstance(value, np.floating):
        return bool(value > 0 or value < 0)
    return type(value) is int or isinstance(value, np.integer)


def _shape(value: object) -> object:
    """A key that differs for objects which the probes tell apart without their addresses."""
    if isinstance(value, FunctionType):
        return id(value.__code__)
    return id(type(value)), value if is_compared_by_value(value) else None
