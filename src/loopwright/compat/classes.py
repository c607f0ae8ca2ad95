"""`jitclass`. A plain class compiles as it is, so this declares fields and compiles methods."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from types import FunctionType, SimpleNamespace
from typing import Any

from loopwright.dispatch.converting import converting
from loopwright.dispatch.decorator import jit
from loopwright.stdlib import types
from loopwright.stdlib.declarations import Declared, declared_by

Spec = Mapping[str, object] | Iterable[tuple[str, object]]
_ANNOTATED = {"bool": "bool", "int": "int64", "float": "float64", "complex": "complex128"}


def jitclass(first: type | Spec | None = None, spec: Spec | None = None) -> Any:
    """What the methods assign to a declared field is converted to its type."""
    given = dict((spec if isinstance(first, type) else first or spec) or {})

    def decorate(kind: Any) -> Any:
        annotated = inspect.get_annotations(kind).items()
        fields: dict[str, Declared]
        fields = {name: _ANNOTATED.get(getattr(x, "__name__", str(x))) for name, x in annotated}
        fields |= {name: declared_by(type_) for name, type_ in given.items()}
        for name, member in list(vars(kind).items()):
            if isinstance(member, FunctionType):
                method = _converting(member, fields)
                setattr(kind, name, method if name.startswith("__") else jit(method))
            elif isinstance(member, property) and isinstance(member.fset, FunctionType):
                setattr(kind, name, member.setter(_converting(member.fset, fields)))
        kind.class_type = SimpleNamespace(instance_type=types.Type(python_class=kind))
        return kind

    return decorate(first) if isinstance(first, type) else decorate


def _converting(method: FunctionType, fields: Mapping[str, Declared]) -> FunctionType:
    owner = method.__code__.co_varnames[:1]
    variables = {f"{self}.{name}": each for self in owner for name, each in fields.items()}
    return converting(method, (), variables)


class deferred_type(types.Type):
    """Stands for a class that is not defined yet. Fields need no such declaration here."""

    def define(self, type_: object) -> None:
        pass
