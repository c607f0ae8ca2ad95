"""The type of objects known when compiling: `None`, modules, classes and functions."""

from __future__ import annotations

import enum
import inspect
import zlib
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from types import FunctionType, ModuleType, NoneType, UnionType

import numpy as np

from loopwright.frontend.arrays import grids
from loopwright.frontend.containers import classes
from loopwright.frontend.containers.classes import ClassType
from loopwright.frontend.functions import calls, numba_objects
from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.scalars.comparisons import COMPARISONS
from loopwright.frontend.text import strings
from loopwright.frontend.types import iteration
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Iteration, Keywords, Type, type_name, type_of
from loopwright.frontend.types.values import Constant, Item, Scalar, Tuple, is_array, is_none
from loopwright.ir.core import Value
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType, Step
from loopwright.runtime.classes import is_compiled
from loopwright.stdlib import enums
from loopwright.stdlib import types as described

#: What these objects say about themselves never changes.
_FROZEN = (np.dtype, np.finfo, np.iinfo, np.ufunc, described.Type)
#: Objects whose equality and truth cannot change between compiling and running.
_COMPARABLE = (NoneType, np.dtype, type, FunctionType, ModuleType, np.ufunc)


@dataclass(frozen=True)
class ConstantType(Type):
    identity: Hashable
    known: Constant = field(compare=False)

    @property
    def python_class(self) -> type:
        return type(self.known.value)

    @property
    def _is_plain(self) -> bool:
        """Whether it has no attributes that compiled code can use."""
        return self.known.value is None

    def describe(self) -> described.Type:
        return described.constant(self.known.value)

    def unpack(self, values: Iterator[Value]) -> Item:
        return self.known

    def boundary(self, b: Emitter) -> BoundaryType:
        return boundary.Constant(self.known.value)

    def attribute(self, b: Emitter, item: Constant, name: str) -> Item:
        if self._is_plain:
            return super().attribute(b, item, name)
        owner = Constant(item.value) if isinstance(item.value, _FROZEN) else item
        return globals_of(b).attribute(b, owner, name)

    def has_attribute(self, b: Emitter, item: Constant, name: str) -> Value:
        if isinstance(inspect.getattr_static(self.python_class, name, None), property):
            return b.boolean(True)
        try:
            globals_of(b).look_up(b, item.value, item.path, Step("attribute", name))
        except LookupError:
            return b.boolean(False)
        return b.boolean(True)

    def call(
        self, b: Emitter, item: Constant, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        if self._is_plain:
            return super().call(b, item, arguments, keywords)
        if isinstance(item.value, enum.EnumType) and len(arguments) == 1 and not keywords:
            if issubclass(item.value, enum.Flag) or classes.is_written_out(item.value, "_missing_"):
                b.refuse("This enum makes members of its own", "compare with each `.value`")
            return b.inline(enums.by_value, self._members(b, item), *arguments)
        return calls.call(b, item, arguments, keywords)

    def call_method(
        self, b: Emitter, item: Constant, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        if self._is_plain:
            return super().call_method(b, item, name, arguments, keywords)
        return calls.call_attribute(b, item, name, arguments, keywords)

    def subscript(self, b: Emitter, item: Constant, key: Item) -> Item:
        if isinstance(item.value, enum.EnumType):
            return b.inline(enums.by_name, self._members(b, item), key)
        element = numba_objects.number_type(b, item) or item.value
        if isinstance(element, described.Scalar):
            rank = len(key.items) if isinstance(key, Tuple) else 1
            return Constant(described.Array(element, rank))
        if item.value is np.s_:
            return key
        if item.value is np.mgrid:
            return grids.dense_grid(b, key)
        self._require_none(b, "be indexed")
        return super().subscript(b, item, key)

    def store(self, b: Emitter, item: Constant, key: Item, value: Item) -> None:
        self._require_none(b, "be indexed")
        super().store(b, item, key, value)

    def delete(self, b: Emitter, item: Constant, key: Item) -> None:
        self._require_none(b, "be indexed")
        super().delete(b, item, key)

    def _members(self, b: Emitter, item: Constant) -> Tuple:
        return Tuple(tuple(globals_of(b).attribute(b, item, each.name) for each in item.value))

    def length(self, b: Emitter, item: Constant) -> Item:
        if isinstance(item.value, enum.EnumType):
            return Scalar.literal(len(item.value))
        self._require_none(b, "be measured with `len`")
        return super().length(b, item)

    def iterate(self, b: Emitter, item: Constant) -> Iteration:
        if isinstance(item.value, enum.EnumType):
            return self._members(b, item).items
        self._require_none(b, "be looped over")
        return super().iterate(b, item)

    def iterate_backwards(self, b: Emitter, item: Constant) -> Iteration:
        return iteration.listed(b, item)[::-1]

    def contains(self, b: Emitter, item: Constant, wanted: Item) -> Item | None:
        self._require_none(b, "be searched")
        return None

    def hashed(self, b: Emitter, item: Constant, of_part: Item) -> Item:
        """Unlike Python's, it is the same in every process."""
        if not isinstance(item.value, NoneType | type | FunctionType):
            return super().hashed(b, item, of_part)
        return Scalar.literal(zlib.crc32(ascii(getattr(item.value, "__name__", None)).encode()))

    def _require_none(self, b: Emitter, action: str) -> None:
        if self.known.value is not None:
            b.refuse(f"A {self.name} cannot {action} here", "use an array, a tuple or a list")

    def truth(self, b: Emitter, item: Constant) -> Value:
        may_vary = hasattr(self.python_class, "__bool__") or hasattr(self.python_class, "__len__")
        if may_vary and not isinstance(item.value, _COMPARABLE):
            b.refuse(f"The truth of a {self.name} is not supported", "test `is not None`")
        return b.boolean(bool(item.value))

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        sides = left, right
        knowns = [side.value for side in sides if isinstance(side, Constant)]
        if op == "|" and knowns[1:] and all(isinstance(x, type | UnionType | None) for x in knowns):
            return Constant(knowns[0] | knowns[1])
        if op not in ("==", "!=") and any(map(is_none, sides)):
            return None
        if any(isinstance(type_of(side), ClassType) for side in sides):
            return None
        is_comparable = all(
            isinstance(x, _COMPARABLE) or type(x) is str or is_compiled(x) for x in knowns
        )
        is_comparable &= not any(isinstance(side, strings.Text) for side in sides) or not any(
            isinstance(value, np.dtype) for value in knowns
        )
        if op not in ("==", "!=") or not is_comparable or any(map(is_array, sides)):
            cause = f"`{op}` on a {type_name(left)} and a {type_name(right)} is not supported"
            b.refuse(cause, "work it out in the caller, and pass the result")
        return Scalar.literal(bool(COMPARISONS[op](*knowns)) if knowns[1:] else op == "!=")

    def identical(self, b: Emitter, left: Constant, right: Item) -> Item:
        return Scalar.literal(isinstance(right, Constant) and left.value is right.value)
