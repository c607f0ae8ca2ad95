"""Descriptions that are equal, also across processes, only where the same code is right."""

from __future__ import annotations

import enum
import hashlib
import os
import platform
import sys
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path as FilePath
from types import CodeType, FunctionType, ModuleType

import numpy as np

from loopwright import source
from loopwright.runtime.boundary import BoundaryType, Constant, Path, Tuple
from loopwright.runtime.classify import Refusal, classify
from loopwright.runtime.paths import follow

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


def of_type(type_: BoundaryType) -> object:
    match type_:
        case Tuple(items):
            return [of_type(item) for item in items]
        case Constant(value):
            return _of_object(value)
    return repr(type_)


def of_surroundings(
    function: FunctionType, arguments: Sequence[object], assumed: list[Path], inputs: list[Path]
) -> str:
    """What the paths lead to now, and which of them lead to one and the same function or class."""
    objects = [follow(function, path, arguments) for path in ((), *assumed)]
    first: dict[int, int] = {}
    twins = [first.setdefault(id(each), at) for at, each in enumerate(objects) if callable(each)]
    try:
        types = [of_type(classify(follow(function, path, arguments))) for path in inputs]
    except (Refusal, OverflowError) as error:
        raise NoFingerprint from error
    return digest(assumed, [_of_object(each) for each in objects], twins, inputs, types)


def _of_object(value: object) -> object:
    """The compiler reaches all else that it reads of an object by paths of their own."""
    kind = type(value)
    if isinstance(value, enum.Enum):
        return _name(kind), value.name
    if kind is int:
        return hex(value)  # type: ignore[arg-type]
    if isinstance(value, float | complex | np.generic):
        return _name(kind), np.asarray(value).tobytes()
    if value is None or isinstance(value, bool | str | np.dtype | np.finfo | np.iinfo | range):
        return _name(kind), repr(value)
    if isinstance(value, tuple):
        return _name(kind), len(value), getattr(value, "_fields", None)
    if isinstance(value, CodeType):
        return source.digest(value)
    if isinstance(value, FunctionType):
        return _name(value), source.digest(value.__code__)
    if isinstance(value, ModuleType):
        return "module", value.__name__
    if isinstance(value, type):
        return [_name(base) for base in value.__mro__], getattr(value, "_fields", None)
    return _name(kind), _name(value) if callable(value) else None


def _name(value: object) -> tuple[object, object]:
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    return getattr(value, "__module__", None), name
