"""`jitclass`. A plain class compiles as it is, so this declares fields and compiles methods."""

from __future__ import annotations

import inspect
import sys
import typing
from collections.abc import Iterable, Mapping
from types import FunctionType, NoneType, SimpleNamespace, UnionType
from typing import Any

from loopwright.dispatch.converting import converting
from loopwright.dispatch.decorator import jit
from loopwright.dispatch.signatures import is_signature
from loopwright.stdlib import types
from loopwright.stdlib.declarations import Declared, declared_by

Spec = Mapping[str, object] | Iterable[tuple[str, object]]
_ANNOTATED = {"bool": "bool", "int": "int64", "float": "float64", "complex": "complex128"}


def jitclass(first: type | Spec | None = None, spec: Spec | None = None) -> Any:
    """What the methods assign to a declared field is converted to its type."""
    given = dict((spec if isinstance(first, type) else first or spec) or {})

    def decorate(kind: Any) -> Any:
        fields: dict[str, Declared] = {}
        members: dict[str, object] = {}
        for base in reversed(kind.__mro__):
            scope = getattr(sys.modules.get(base.__module__), "__dict__", {})
            annotations = inspect.get_annotations(base).items()
            fields |= {name: _annotated(each, scope) for name, each in annotations}
            members |= vars(base)
        fields |= {name: declared_by(type_) for name, type_ in given.items()}
        for name, member in members.items():
            if isinstance(member, FunctionType):
                method = _converting(member, fields)
                setattr(kind, name, method if name.startswith("__") else jit(method))
            elif isinstance(member, property) and isinstance(member.fset, FunctionType):
                setattr(kind, name, member.setter(_converting(member.fset, fields)))
        kind.class_type = SimpleNamespace(instance_type=types.Type(python_class=kind))
        return kind

    return decorate(first) if isinstance(first, type) else decorate


def _annotated(annotation: Any, scope: dict[str, Any]) -> Declared:
    """What an annotation declares. Nothing, if it names a class that is not defined yet."""
    if isinstance(annotation, str):
        try:
            annotation = eval(annotation, scope)
        except NameError:
            return None
    origin = typing.get_origin(annotation)
    parts = [each for each in typing.get_args(annotation) if each is not NoneType]
    if origin is tuple:
        return tuple(_annotated(each, scope) for each in parts)
    if origin in (typing.Union, UnionType) and len(parts) == 1:
        return _annotated(parts[0], scope)
    if is_signature(annotation):
        return declared_by(annotation)
    return _ANNOTATED.get(getattr(annotation, "__name__", ""))


def _converting(method: FunctionType, fields: Mapping[str, Declared]) -> FunctionType:
    owner = method.__code__.co_varnames[:1]
    variables = {f"{self}.{name}": each for self in owner for name, each in fields.items()}
    return converting(method, (), variables)


class deferred_type(types.Type):
    """Stands for a class that is not defined yet. Fields need no such declaration here."""

    def define(self, type_: object) -> None:
        pass
