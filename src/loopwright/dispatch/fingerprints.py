"""Descriptions that are equal, also across processes, only where the same code is right."""

from __future__ import annotations

import ctypes
import enum
import hashlib
import os
import platform
import sys
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path as FilePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from loopwright import source
from loopwright.runtime.boundary import BoundaryType, Constant, Either, Object, Path, Tuple
from loopwright.runtime.classes import is_named_tuple, is_plain_class, numbas_signatures
from loopwright.runtime.expectations import is_builtin
from loopwright.runtime.paths import ABSENT
from loopwright.stdlib.overloads import overloads_of
from loopwright.stdlib.pointers import Callback
from loopwright.stdlib.types import Type

_NUMBERS = (int, float, complex, np.generic)
_DEPENDENCIES = ("numpy", "llvmlite", "islpy")


class NoFingerprint(Exception):
    """An object cannot be told from a different one in another process."""


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


@cache
def of_compiler() -> str:
    """Covers our own files and the versions of all that we build on, without importing it."""
    package, contents = FilePath(__file__).parent.parent, hashlib.sha256()
    for path in sorted([*package.rglob("*.py"), *package.rglob("*.ll")]):
        contents.update(path.read_bytes())
    specs = [find_spec(name) for name in _DEPENDENCIES]
    installed = [os.stat(spec.origin).st_mtime_ns for spec in specs if spec and spec.origin]
    versions = sys.version, sys.flags.optimize, np.__version__, platform.libc_ver()
    return digest(contents.hexdigest(), installed, versions)


def of_type(type_: BoundaryType | str) -> object:
    match type_:
        case Tuple(items, kind):
            return _of_object(kind), [of_type(item) for item in items]
        case Object(kind, cells, attributes):
            held = [(_of_object(x.owner), x.name, of_type(x.type)) for x in attributes]
            return _of_object(kind), [of_type(cell) for cell in cells], held
        case Either(members):
            return [of_type(member) for member in members]
        case Constant(value):
            # A string's value is among the assumptions, if the code depends on it.
            return _of_object(type(value) if is_value(value) else value)
    return repr(type_)


def of_globals(
    objects: Mapping[Path, object], inputs: Mapping[Path, BoundaryType], contained: list[object]
) -> str:
    """What the paths lead to, and which of these objects and their classes are the same.

    The `contained` objects, which the types describe, count only for being the same.
    """
    everything = [*objects.values(), *contained]
    compared = [each for each in everything if not isinstance(each, (*_NUMBERS, tuple))]
    for each in everything:
        compared += (each if isinstance(each, type) else type(each)).__mro__
    first: dict[int, int] = {}
    twins = [first.setdefault(id(each), at) for at, each in enumerate(compared)]
    found = [(path, _of_object(each)) for path, each in objects.items()]
    return digest(found, twins, [(path, of_type(type_)) for path, type_ in inputs.items()])


def is_value(value: object) -> bool:
    """Whether it is a number or a string, of which only the value counts."""
    return isinstance(value, _NUMBERS) or type(value) in (str, bytes)


def of_value(value: Any) -> object:
    if type(value) in (str, bytes):
        return digest(value)
    return hex(value) if isinstance(value, int) else np.asarray(value).tobytes()


def _of_object(value: Any) -> object:
    """The compiler reaches all else that it reads of an object by paths of their own."""
    if isinstance(value, type):
        bases = [_name(base) for base in value.__mro__]
        if not is_named_tuple(value):
            return bases, _has_users_overload(value), _declarations(value)
        return bases, value._fields, [sorted(vars(base)) for base in value.__mro__[:-2]]  # type: ignore[attr-defined]
    return _of_object(type(value)), _contents(value), _has_users_overload(value)


def _declarations(kind: type) -> object:
    """What the compiler reads of an enum or a dataclass as a whole."""
    if issubclass(kind, enum.Enum):
        return list(kind.__members__)
    fields = getattr(kind, "__dataclass_fields__", {}).values()
    options = [(x.name, x.init, x.compare, x.hash, x.kw_only, x._field_type.name) for x in fields]
    return options, repr(getattr(kind, "__dataclass_params__", None)), is_plain_class(kind)


def _has_users_overload(function: object) -> bool:
    return not all(is_builtin(each.chooser) for each in overloads_of(function))


def _contents(value: Any) -> object:
    if is_value(value):
        return of_value(value)
    if signatures := numbas_signatures(value):
        return _name(value), repr(signatures)
    match value:
        case enum.Enum():
            return value.name, _of_object(value.value)
        case str() | bytes() | np.dtype() | np.finfo() | np.iinfo() | Type():
            return repr(value)
        case tuple():
            return len(value)
        case CodeType():
            return source.digest(value)
        case FunctionType():
            return value.__module__, value.__name__, source.digest(value.__code__)
        case ModuleType():
            return value.__name__
        case np.ufunc():
            return value.__name__, value.types, getattr(np, value.__name__, None) is value
        case ctypes._CFuncPtr() | Callback():  # type: ignore[attr-defined]
            prototype = value.restype, *(value.argtypes or ())
            return [_name(each) for each in prototype], getattr(value, "_flags_", None)
        case BuiltinFunctionType() | MethodType():
            return _name(value), _of_object(value.__self__)
    return _name(value) if callable(value) else value is ABSENT


def _name(value: object) -> tuple[object, object]:
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    return getattr(value, "__module__", None), name
