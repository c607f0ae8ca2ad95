"""Globals, closure variables and their attributes: what the code assumes, and what it is handed."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Sequence
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from loopwright.errors import NeedsInterpreter
from loopwright.frontend.types import crossing
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import canonical
from loopwright.frontend.types.values import (
    Constant,
    Item,
    NamedTuple,
    Partial,
    Range,
    Scalar,
    Slice,
    Tuple,
)
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType, Path, Step
from loopwright.runtime.classes import (
    HEAP_TYPE,
    is_compiled,
    is_plain_class,
    is_plain_tuple,
    is_users,
    is_users_method,
)
from loopwright.runtime.classify import MAX_TUPLE_VALUES, Refusal, classify_input
from loopwright.runtime.expectations import is_builtin
from loopwright.runtime.paths import ABSENT, pin, take
from loopwright.stdlib.models import model_of

_MUTABLE = (dict, set, bytearray)
_CLASS = Step("attribute", "__class__")


#: A longer string is data, and never compiled in.
_LONGEST_LABEL = 64


class IsData(Exception):
    """What was taken for a constant has turned out to be data. The translation starts again."""

    def __init__(self, which: Path | type) -> None:
        """The path to a string, or a class for all its instances."""
        super().__init__(which)
        self.which = which


class Globals:
    """The assumptions and inputs of a translation, by the path that leads to each object.

    A path of `None` stands for our own library and for NumPy's objects, which never change.
    """

    def __init__(self) -> None:
        self.assumed: dict[Path, object] = {}
        self.inputs: dict[Path, BoundaryType] = {}
        self.exceptions: list[Path] = []
        #: What becomes an input, and the first path by which each function was reached.
        self.changing: frozenset[Path | type] = frozenset()
        self.functions: dict[FunctionType, Path] = {}
        #: Whether a string may become an input for its length, or for the way it is used.
        self.finds_data = False
        self._instances: dict[int, Path] = {}

    def look_up(self, b: Emitter, owner: object, path: Path | None, step: Step) -> Item:
        """The value one `step` from `owner`. Raises `LookupError` if there is none."""
        reached = None if path is None else (*path, step)
        try:
            value = take(owner, step)
        except LookupError:
            if reached is not None:
                self.assumed[reached] = ABSENT
            raise
        return self.item(b, value, reached, str(step.key))

    def attribute(self, b: Emitter, owner: Constant, name: str) -> Item:
        value = owner.value
        if owner.path is None and isinstance(value, type):
            owner = Constant(value, self.path_to_class(value))
        if not isinstance(value, ModuleType) and owner.path is not None:
            found = inspect.getattr_static(value, name, None)
            is_plain = isinstance(found, MemberDescriptorType | staticmethod)
            is_plain |= isinstance(value, type) and not isinstance(found, classmethod)
            is_plain |= (
                is_users(getattr(found, "__func__", found))
                and not isinstance(found, property)
                and (isinstance(found, classmethod | FunctionType) or is_compiled(found))
            )
            is_plain |= name in getattr(value, "__dict__", ()) and not isinstance(value, type)
            if hasattr(type(found), "__get__") and not is_plain:
                b.refuse(
                    f"`{name}` of a {type(value).__name__} cannot be used in compiled code",
                    "use it in the caller, and pass in the numbers or arrays that it gives",
                )
        try:
            return self.look_up(b, value, owner.path, Step("attribute", name))
        except LookupError:
            owner_name = getattr(value, "__name__", type(value).__name__)
            b.refuse(f"`{owner_name}` has no attribute `{name}`", "check the spelling")

    def function(self, b: Emitter, known: Constant) -> tuple[FunctionType, Path | None]:
        """The plain function behind `known`, and the first path by which it was reached."""
        if is_compiled(known.value):
            inner = self.look_up(b, known.value, known.path, Step("attribute", "py_func"))
            assert isinstance(inner, Constant)
            known = inner
        if known.path is None or (is_builtin(known.value) and not known.value.__closure__):
            return known.value, None
        return known.value, self.functions.setdefault(known.value, known.path)

    def use_as_data(self, string: Constant) -> None:
        """Restart with a string from an argument as an input, since its characters are read."""
        if self.finds_data and string.path and string.path[0].kind == "argument":
            raise IsData(string.path)

    def move_to_heap(self, kind: type) -> None:
        """Restart with all instances of `kind` copied in, since one is changed, kept or linked."""
        if kind not in self.changing:
            raise IsData(kind)

    def exception(self, path: Path) -> int:
        if path not in self.exceptions:
            self.exceptions.append(path)
        return self.exceptions.index(path)

    def assume_arguments(self, types: Sequence[BoundaryType]) -> None:
        """The constants among the arguments are assumed like any other objects."""
        pending: list[tuple[Path, BoundaryType]]
        pending = [((Step("argument", at),), type_) for at, type_ in enumerate(types)]
        for path, type_ in pending:
            if isinstance(type_, boundary.Tuple):
                pending += [((*path, Step("item", at)), it) for at, it in enumerate(type_.items)]
                if type_.kind is not tuple:
                    self.assumed[*path, _CLASS] = type_.kind
            elif isinstance(type_, boundary.Constant) and not self._is_input(type_.value, path):
                self.assumed[path] = type_.value

    def path_to_class(self, kind: type) -> Path | None:
        """A path to a class that `type` gave, whose attributes may change like any others."""
        if not kind.__flags__ & HEAP_TYPE or is_builtin(kind):
            return None
        for path, value in self.assumed.items():
            if value is kind:
                return path
            if type(value) is kind:
                self.assumed[*path, _CLASS] = kind
                return (*path, _CLASS)
        return self.path_to(kind)

    def path_to(self, value: Any) -> Path:
        """A path to a function or class found in a container: its global name, if it has one."""
        for function, path in self.functions.items():
            if function.__globals__.get(name := getattr(value, "__name__", "")) is value:
                self.assumed[found := (*path, Step("global", name))] = value
                return found
        return self.pinned(value)

    def pinned(self, value: object) -> Path:
        """A path to a function or class to which no name leads."""
        self.assumed[path := pin(value)] = value
        return path

    def _require_unlinked(self, instance: object) -> None:
        """Copy in an instance that is reached from another of its class: it may begin a chain."""
        if id(instance) not in self._instances:
            self.move_to_heap(type(instance))

    def _is_input(self, value: Any, path: Path) -> bool:
        if type(value) in (str, bytes):
            if self.finds_data and len(value) > _LONGEST_LABEL and path not in self.changing:
                raise IsData(path)
            return path in self.changing
        if canonical(type(value)):
            return path in self.changing
        if type(value) in self.changing:
            return True
        is_numpys = isinstance(value, np.ndarray | np.datetime64 | np.timedelta64)
        return is_numpys or model_of(type(value)) is not None

    def item(self, b: Emitter, value: Any, path: Path | None, name: str) -> Item:
        """What stands for the object that `path` leads to."""
        if value is np.seterr or value is np.seterrcall:
            raise NeedsInterpreter.for_float_errors(b.place, b.caller)
        is_number = canonical(type(value)) is not None
        if path is not None and self._is_input(value, path):
            self.inputs[path] = _classified(b, value, name)
            values = b.input(path, self.inputs[path], name)
            return crossing.receive(self.inputs[path], b, iter(values), path)
        if path is not None:
            self.assumed[path] = value
        if is_number:
            return Scalar.literal(value)
        if path and is_users_method(value):
            steps = [Step("attribute", name) for name in ("__func__", "__self__")]
            return Partial(tuple(self.look_up(b, value, path, step) for step in steps))
        if path and is_plain_class(type(value)):
            if any(type(self.assumed.get(path[:at])) is type(value) for at in range(len(path))):
                self._require_unlinked(value)
            return Constant(value, self._instances.setdefault(id(value), path))
        if type(value) in (range, slice):
            steps = [Step("attribute", name) for name in ("start", "stop", "step")]
            bounds = tuple(self.look_up(b, value, path, step) for step in steps)
            return Range(bounds) if type(value) is range else Slice(bounds)
        if (
            is_plain_tuple(value)
            and len(value) <= MAX_TUPLE_VALUES
            and not getattr(value, "__dict__", None)
        ):
            steps = [Step("item", at) for at in range(len(value))]
            items = tuple(self.look_up(b, value, path, step) for step in steps)
            if type(value) is tuple:
                return Tuple(items)
            if path is not None:
                self.assumed[*path, _CLASS] = type(value)
            return NamedTuple(items, type(value))
        is_plain = isinstance(value, enum.Enum)
        if isinstance(value, (*_MUTABLE, tuple, int, float, complex, np.generic)) and not is_plain:
            _classified(b, value, name)
        return Constant(value, path)


def _classified(b: Emitter, value: object, name: str) -> BoundaryType:
    try:
        return classify_input(value, name)
    except Refusal as refusal:
        b.refuse(refusal.cause, refusal.rewrite)
    except OverflowError as error:
        b.refuse(str(error), "use a float")


def globals_of(b: Emitter) -> Globals:
    return b.unit.table(Globals)
