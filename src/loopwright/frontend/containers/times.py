"""`datetime64` and `timedelta64`. NumPy settles the units; `stdlib/numpy/times.py` has the rest."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from loopwright.frontend.arrays.arguments import constant, dtype_of
from loopwright.frontend.arrays.elementwise import BINARY
from loopwright.frontend.containers.overlays import OverlayType, dtype_named, refuse
from loopwright.frontend.scalars.comparisons import COMPARISONS
from loopwright.frontend.types import iteration, operations
from loopwright.frontend.types.crossing import call_python, receive
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.protocol import Keywords, Steps, type_name
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.values import (
    Array,
    Constant,
    FixedSequence,
    Item,
    LazyArray,
    Overlay,
    Scalar,
    Times,
    Tuple,
    dtype_of_elements,
    is_array,
    is_none,
)
from loopwright.ir.core import Value
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType, Path
from loopwright.runtime.callbacks import call_method
from loopwright.stdlib.numpy import times
from loopwright.stdlib.overloads import Overload

_TICKS = np.dtype(np.int64)
_CALENDAR_UNITS = ("Y", "M")
_UFUNCS = {op: BINARY[op] for op in ("+", "-", "*", "/", "//", "%")}
_UFUNCS |= dict.fromkeys(COMPARISONS, np.less)
_OF_THE_TICKS = ("shape", "size", "ndim", "nbytes", "strides")
_REARRANGING = ("reshape", "ravel", "flatten", "transpose", "repeat", "take")


def _ticks(item: Item) -> Item:
    return item.items[0] if isinstance(item, Times) else item


def _dtype(item: Item) -> np.dtype[Any] | None:
    return item.label if isinstance(item, Times) else dtype_of_elements(item)


def _wrapped(b: Emitter, ticks: Item, dtype: np.dtype[Any]) -> Item:
    return dispatch(b, lambda each: Times((each,), dtype), ticks) if dtype.kind in "mM" else ticks


def in_unit(b: Emitter, item: Item, dtype: np.dtype[Any]) -> Item:
    """The ticks of `item.astype(dtype)`. Python converts between months and days."""
    if not isinstance(item, Times):
        is_integer = (own := _dtype(item)) is not None and own.kind in "biu"
        if not is_integer:
            refuse(b, f"A {type_name(item)}", dtype)
        return b.inline(times.as_ticks, item)
    units = [np.datetime_data(each)[0] for each in (item.label, dtype)]
    if item.label == dtype or "generic" in units:
        return _ticks(item)
    if len({unit in _CALENDAR_UNITS for unit in units}) > 1:
        ticks = _ticks(item)
        result = (
            boundary.Array(dtype, ticks.ndim, None)
            if isinstance(ticks, Array | LazyArray)
            else boundary.Time(dtype)
        )
        return _ticks(
            call_python(
                b, call_method, [Constant("astype"), item, Constant(dtype)], {}, result, True
            )
        )
    spans = [np.ones((), each.str.replace("M8", "m8")) for each in (item.label, dtype)]
    common = np.result_type(*spans)
    up, down = (Scalar.literal(int(each.astype(common).astype(np.int64))) for each in spans)
    return b.inline(times.rescaled, _ticks(item), up, down)


class TimesType(OverlayType, of=Times):
    @property
    def _is_array(self) -> bool:
        return self.items[0].python_class is np.ndarray

    @property
    def python_class(self) -> type:
        return np.ndarray if self._is_array else self.label.type

    @property
    def family(self) -> Hashable:
        return Times, self.label.str, self.items[0].family

    def boundary(self, b: Emitter) -> BoundaryType:
        ticks = self.items[0].boundary(b)
        return (
            replace(ticks, dtype=self.label)
            if isinstance(ticks, boundary.Array)
            else boundary.Time(self.label)
        )

    def attribute(self, b: Emitter, item: Overlay, name: str) -> Item:
        if name in _OF_THE_TICKS:
            return operations.attribute(b, _ticks(item), name)
        if name == "T":
            return self.rewrapped(item, operations.attribute(b, _ticks(item), name))
        return super().attribute(b, item, name)

    def call_method(
        self, b: Emitter, item: Overlay, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        if name in _REARRANGING:
            moved = operations.call_method(b, _ticks(item), name, arguments, keywords)
            return _wrapped(b, moved, self.label)
        if name == "astype" and len(arguments) == 1 and not keywords:
            if not (dtype := dtype_named(b, *arguments)):
                return operations.call_method(b, _ticks(item), name, arguments, {})
            return as_times(b, item, dtype)
        if name == "view" and len(arguments) == 1 and dtype_of(b, *arguments) == _TICKS:
            ticks = _ticks(item)
            return operations.subscript(b, ticks, Constant(...)) if self._is_array else ticks
        if name in times.METHODS and self._is_array:
            return operations.call(b, Constant(getattr(np, name)), [item, *arguments], keywords)
        return super().call_method(b, item, name, arguments, keywords)

    def subscript(self, b: Emitter, item: Times, key: Item) -> Item:
        return _wrapped(b, operations.subscript(b, _ticks(item), key), self.label)

    def store(self, b: Emitter, item: Times, key: Item, value: Item) -> None:
        def ticks(member: Item) -> Item:
            if isinstance(member, Times) and member.label.kind != self.label.kind:
                refuse(b, f"Assigning a {member.label}", self.label)
            return in_unit(b, member, self.label)

        operations.store(b, _ticks(item), key, dispatch(b, ticks, value))

    def length(self, b: Emitter, item: Times) -> Item:
        return operations.length(b, _ticks(item))

    def iterate(self, b: Emitter, item: Times) -> Steps:
        steps = iteration.iterate(b, _ticks(item))
        assert isinstance(steps, Steps)
        return replace(steps, item=lambda at: self.rewrapped(item, steps.item(at)))

    def iterate_backwards(self, b: Emitter, item: Times) -> Steps:
        return iteration.backwards(b, self.iterate(b, item))

    def unary(self, b: Emitter, op: str, item: Item) -> Item:
        if self.label.kind != "m" or op == "~":
            return super().unary(b, op, item)
        return _wrapped(b, operations.unary(b, op, _ticks(item)), self.label)

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        dtypes = _dtype(left), _dtype(right)
        if op not in _UFUNCS or any(each is None for each in dtypes):
            return None if is_none(left) or is_none(right) else super().binary(b, op, left, right)
        try:
            *taken, result = _UFUNCS[op].resolve_dtypes((*dtypes, None))
        except TypeError:
            return super().binary(b, op, left, right)
        pairs = zip((left, right), taken, strict=True)
        x, y = (in_unit(b, each, dtype) if dtype.kind in "mM" else each for each, dtype in pairs)
        if op in COMPARISONS:
            return b.inline(times.compared, Constant(COMPARISONS[op]), x, y)
        kinds = "".join(each.kind for each in taken).lower()
        if kinds[0] != "m":
            kinds, x, y = kinds[::-1], y, x
        return _wrapped(b, b.inline(times.OPERATORS[op, kinds], x, y), result)

    def in_place(self, b: Emitter, op: str, item: Times, operand: Item) -> Item | None:
        if not self._is_array:
            return None
        result = b.force(operations.binary(b, op, item, operand))
        if not (isinstance(result, Times) and result.label.kind == self.label.kind):
            refuse(b, f"`{op}=` with a {type_name(operand)}", self.label)
        self.store(b, item, Constant(...), result)
        return item


def as_times(b: Emitter, item: Item, dtype: np.dtype[Any]) -> Item:
    """`item.astype(dtype)`."""
    if np.datetime_data(dtype)[0] == "generic" or (
        isinstance(item, Times) and item.label.kind != dtype.kind
    ):
        refuse(b, "This conversion", dtype)
    ticks = in_unit(b, item, dtype)
    is_shared = ticks is _ticks(item) and is_array(ticks)
    return _wrapped(
        b,
        operations.call_method(b, ticks, "astype", [Constant(_TICKS)], {}) if is_shared else ticks,
        dtype,
    )


def _scalar(b: Emitter, value: Item, unit: Item | None = None, /, *, kind: Any) -> Item:
    names = [constant(b, unit, "unit")] if unit else []
    if isinstance(value, Constant):
        try:
            time = kind(value.value, *names)
        except ValueError:
            b.fail("ValueError", "the string is no date or time")
        return Times((Scalar.literal(time.astype(np.int64)),), time.dtype)
    if not names or is_array(_ticks(value)):
        b.refuse(f"`{kind.__name__}` needs one value and a unit here", "give the unit")
    return as_times(b, value, kind(0, *names).dtype)


for _kind in (np.datetime64, np.timedelta64):
    implements(_kind)(partial(_scalar, kind=_kind))


def call_numpy(b: Emitter, function: object, arguments: Sequence[Item], keywords: Keywords) -> Item:
    """One of NumPy's functions, with times among its arguments. They all get the finest unit."""
    dtypes = [x.label for each in arguments for x in each.walk() if isinstance(x, Times)]
    body, gives_times, is_for_spans = times.FUNCTIONS.get(id(function), (None, False, False))
    is_alike = len({each.kind for each in dtypes}) == 1 and not (
        is_for_spans and dtypes[0].kind == "M"
    )
    if not (body and is_alike and Overload(body, body).may_take(len(arguments), keywords)):
        refuse(b, f"`{getattr(function, '__name__', '')}` in this form", dtypes[0])
    common = np.result_type(*dtypes)

    def ticks(item: Item) -> Item:
        if isinstance(item, FixedSequence):
            return Tuple(tuple(map(ticks, item.items)))
        return in_unit(b, item, common) if isinstance(item, Times) else item

    result = b.unit.call(b, Constant(body), [*map(ticks, arguments)], keywords)
    spans = np.dtype(common.str.replace("M8", "m8"))
    return _wrapped(b, result, spans if function is np.diff else common) if gives_times else result


@receive.register(boundary.Time)
def _receive(type_: boundary.Time, b: Emitter, values: Iterator[Value], _: Path | None) -> Item:
    return Times((Scalar.of(np.int64, next(values)),), type_.dtype)
