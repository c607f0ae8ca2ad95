"""Structured arrays. A field is a strided view of their bytes."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from loopwright.frontend.arrays import elements, layouts, views
from loopwright.frontend.arrays.type import ArrayType
from loopwright.frontend.containers.overlays import OverlayType, refuse
from loopwright.frontend.types import iteration, operations
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.crossing import receive
from loopwright.frontend.types.emitter import Emitter, escaped
from loopwright.frontend.types.iteration import unpacked
from loopwright.frontend.types.kinds import canonical
from loopwright.frontend.types.merging import dispatch, dispatch_unless_number
from loopwright.frontend.types.protocol import Iteration, Steps, Type, type_name, type_of
from loopwright.frontend.types.values import (
    NONE,
    Array,
    Constant,
    Item,
    Overlay,
    Records,
    Scalar,
    Slice,
    Tuple,
    is_number,
    keys_of,
)
from loopwright.ir.core import Value
from loopwright.ir.program import memref_type
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType

_WHOLE = Slice((NONE, NONE, NONE))


class Record(Overlay):
    """One record, which as in NumPy is a view. Its items are its array's, then its indices."""


def _bytes_of(b: Emitter, item: Overlay) -> Array:
    array = b.force(item.items[0])
    assert isinstance(array, Array)
    return array


def _field(b: Emitter, item: Overlay, name: str) -> Item:
    """A strided view of one field of all the records of the array."""
    if name not in (item.label.names or ()):
        b.fail("ValueError", escaped(f"no field of name {name}"))
    fields: Any = item.label.fields
    array, (declared, offset) = _bytes_of(b, item), fields[name][:2]
    dtype, rank = declared.base, array.ndim - 1
    if not (dtype.names or (dtype.isnative and (dtype.kind in "mM" or canonical(dtype.type)))):
        refuse(b, f"The field `{name}`", dtype)
    if dtype.names:
        dtype = np.dtype((item.label.type, dtype))
    type_ = boundary.Array(dtype, rank + declared.ndim, None)
    inner = [*zip(declared.shape, np.empty(declared.shape, dtype).strides, strict=True)]
    inner += filter(None, [type_.last_axis])
    axes = views.whole_axes(b, array)[:-1]
    sizes = [*(axis.size for axis in axes), *(b.constant(size) for size, _ in inner)]
    strides = [
        *(layouts.stride(b, array, k) for k in range(rank)),
        *(b.constant(x) for _, x in inner),
    ]
    start = views.view(b, array, axes, [*[b.constant(0)] * rank, b.constant(offset)])
    value = b.value("lw.restride", (start.value, *sizes, *strides), memref_type(type_))
    outer = array.order and [axis for axis in array.order if axis < rank]
    order = None if outer is None else (*outer, *range(rank, type_.ndim))
    return receive(replace(type_, order=order), b, iter([value]), None)


def from_view(view: Any, kind: Any) -> Item:
    """The argument that a `Structured` stands for."""
    return view if kind.value is np.recarray else Record(view.items, view.label)


def _name_in(key: Item) -> str | None:
    return key.value if isinstance(key, Constant) and type(key.value) is str else None


class _StructuredType(OverlayType):
    def _array_type(self, item: Type) -> boundary.Array:
        assert isinstance(item, ArrayType)
        return boundary.Array(self.label, item.ndim - 1, None)

    def _is_field(self, name: str) -> bool:
        """Whether the attribute is a field, as in an `np.recarray` and its records."""
        is_named = self.label.type is np.record and name in self.label.names
        return is_named and not hasattr(self.python_class, name)

    def attribute(self, b: Emitter, item: Overlay, name: str) -> Item:
        if self._is_field(name):
            return self.subscript(b, item, Constant(name))
        return super().attribute(b, item, name)

    def has_attribute(self, b: Emitter, item: Overlay, name: str) -> Value:
        return b.boolean(True) if self._is_field(name) else super().has_attribute(b, item, name)

    def set_attribute(self, b: Emitter, item: Overlay, name: str, value: Item) -> None:
        if self._is_field(name):
            return self.store(b, item, Constant(name), value)
        return super().set_attribute(b, item, name, value)

    def _require_constant(self, b: Emitter, key: Item) -> None:
        if type_of(key).python_class in (str, list):
            b.refuse("A field must be named when compiling", "write its name, or use an array")


class RecordsType(_StructuredType, of=Records, python=np.ndarray):
    def boundary(self, b: Emitter) -> BoundaryType:
        return self._array_type(self.items[0])

    def attribute(self, b: Emitter, item: Overlay, name: str) -> Item:
        sizes = b.shape(_bytes_of(b, item))[:-1]
        if name == "shape":
            return Tuple.of_ints(sizes)
        if name == "size":
            return Scalar.of(int, b.product(sizes))
        if name == "nbytes":
            return operations.attribute(b, item.items[0], name)
        return Scalar.literal(len(sizes)) if name == "ndim" else super().attribute(b, item, name)

    def length(self, b: Emitter, item: Records) -> Item:
        array = _bytes_of(b, item)
        return operations.length(b, array) if array.ndim > 1 else super().length(b, item)

    def _keys(self, b: Emitter, key: Item) -> tuple[Item, ...]:
        self._require_constant(b, key)
        return keys_of(key)

    def subscript(self, b: Emitter, item: Records, key: Item) -> Item:
        def part(key: Item) -> Item:
            if name := _name_in(key):
                return _field(b, item, name)
            array, keys = _bytes_of(b, item), self._keys(b, key)
            if len(keys) != array.ndim - 1 or not all(map(is_number, keys)):
                return self.rewrapped(item, operations.subscript(b, array, Tuple((*keys, _WHOLE))))
            indices = (b.single(as_int(b, each, "IndexError")) for each in keys)
            places = map(partial(elements.position, b), indices, b.shape(array), itertools.count())
            return Record((array, *(Scalar.of(int, at) for at in places)), self.label)

        return dispatch_unless_number(b, part, key)

    def gives_view(self, key: Item) -> bool:
        return _name_in(key) is not None

    def store(self, b: Emitter, item: Records, key: Item, value: Item) -> None:
        """Fields are assigned by position, from a tuple or from other records."""

        def assign(key: Item, value: Item) -> Item:
            if name := _name_in(key):
                operations.store(b, _field(b, item, name), Constant(...), value)
                return NONE
            self._require_constant(b, key)
            if isinstance(value, Records) and value.label == self.label:
                keys = Tuple((*self._keys(b, key), _WHOLE))
                operations.store(b, _bytes_of(b, item), keys, _bytes_of(b, value))
                return NONE
            names = self.label.names
            if not (is_number(value) or isinstance(value, Tuple | Record)):
                refuse(b, f"Assigning a {type_name(value)}", self.label)
            parts = (
                [value] * len(names) if is_number(value) else unpacked(b, value, len(names)).items
            )
            for name, part in zip(names, parts, strict=True):
                operations.store(b, _field(b, item, name), key, part)
            return NONE

        dispatch(b, assign, key, value)

    def iterate(self, b: Emitter, item: Records) -> Steps:
        array, count = _bytes_of(b, item), b.single(as_int(b, self.length(b, item)))

        def row(at: Value) -> Item:
            if array.ndim > 2:
                return self.rewrapped(item, views.row(b, array, at))
            return Record((array, Scalar.of(int, at)), self.label)

        return Steps(b.constant(0), count, row)

    def iterate_backwards(self, b: Emitter, item: Records) -> Steps:
        return iteration.backwards(b, self.iterate(b, item))


class RecordType(_StructuredType, of=Record, python=np.void):
    def boundary(self, b: Emitter) -> BoundaryType:
        indices = (each.boundary(b) for each in self.items[1:])
        return boundary.Tuple((self._array_type(self.items[0]), *indices), np.void)

    def _for_field(
        self, b: Emitter, item: Record, key: Item, access: Callable[..., Item | None]
    ) -> Item:
        def one(key: Item) -> Item:
            if not (name := _name_in(key)):
                self._require_constant(b, key)
                return dispatch(b, one, operations.subscript(b, self._names(), key))
            return access(_field(b, item, name), Tuple(item.items[1:])) or NONE

        return dispatch(b, one, key)

    def _names(self) -> Tuple:
        return Tuple(tuple(map(Constant, self.label.names)))

    def subscript(self, b: Emitter, item: Record, key: Item) -> Item:
        return self._for_field(b, item, key, partial(operations.subscript, b))

    def store(self, b: Emitter, item: Record, key: Item, value: Item) -> None:
        self._for_field(b, item, key, partial(operations.store, b, value=value))

    def length(self, b: Emitter, item: Record) -> Item:
        return Scalar.literal(len(self.label.names))

    def iterate(self, b: Emitter, item: Record) -> Iteration:
        return [self.subscript(b, item, name) for name in self._names().items]
