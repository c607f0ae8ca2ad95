"""`value.name`."""

from __future__ import annotations

from functools import reduce

import numpy as np

from loopwright.frontend.arrays import shapes, views
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import level, real_kind
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.values import (
    Array,
    Constant,
    Item,
    LazyArray,
    Scalar,
    Tuple,
    type_name,
)
from loopwright.ir.core import Value
from loopwright.ir.types import INDEX

#: What these objects say about themselves never changes.
_FROZEN = (np.dtype, np.finfo, np.iinfo, np.ufunc)


def read(b: Emitter, owner: Item, name: str) -> Item:
    return dispatch(b, lambda member: _read(b, member, name), owner)


def _read(b: Emitter, owner: Item, name: str) -> Item:
    found: Item | None = None
    match owner:
        case Constant(value) if isinstance(value, _FROZEN):
            return b.unit.globals.attribute(b, Constant(value), name)
        case Constant(value) if value is not None and not isinstance(value, str):
            return b.unit.globals.attribute(b, owner, name)
        case Array() | LazyArray():
            found = _of_array(b, owner, name)
        case Scalar():
            found = _of_number(b, owner, name)
        case Tuple(items, kind):
            is_range = kind in (range, slice)
            names = ("start", "stop", "step") if is_range else getattr(kind, "_fields", ())
            found = items[names.index(name)] if name in names else None
    if found is None:
        missing(b, owner, name)
    assert found is not None
    return found


def missing(b: Emitter, owner: Item, name: str) -> None:
    """Refuse an attribute that Python has, and fail like Python for one that it has not."""
    kind = np.ndarray if isinstance(owner, Array | LazyArray) else getattr(owner, "kind", None)
    if hasattr(owner.value if isinstance(owner, Constant) else kind, name):
        cause = f"`.{name}` of a {type_name(owner)} is not supported"
        b.refuse(cause, "do this in the caller, and pass the result")
    b.fail("AttributeError", f"'{type_name(owner)}' object has no attribute '{name}'")


def _ints(values: list[Value]) -> Tuple:
    return Tuple(tuple(Scalar.of(int, value) for value in values))


def _of_array(b: Emitter, array: Array | LazyArray, name: str) -> Item | None:
    match name:
        case "shape":
            return _ints(b.shape(array))
        case "size" | "nbytes":
            unit = b.constant(1 if name == "size" else array.dtype.itemsize)
            return Scalar.of(int, reduce(b.mul, b.shape(array), unit))
        case "ndim":
            return Scalar.literal(array.ndim)
        case "dtype":
            return Constant(array.dtype)
        case "itemsize":
            return Scalar.literal(array.dtype.itemsize)
        case "strides":
            value, axes = views.in_memory(b, array).value, range(array.ndim)
            return _ints([b.value("lw.stride", [value], INDEX, {"axis": axis}) for axis in axes])
        case "T":
            return shapes.transpose(b, array)
        case "real" | "imag":
            return shapes.part(b, array, name == "imag")
    return None


def _of_number(b: Emitter, x: Scalar, name: str) -> Item | None:
    if name in ("real", "imag"):
        x = casts.cast(b, x, int) if x.kind is bool else x
        if level(x.kind) == 3:
            return Scalar.of(real_kind(x.kind), b.parts(x)[name == "imag"])
        return x if name == "real" else Scalar.literal(x.kind(0))
    constants: dict[str, Item] = {
        "dtype": Constant(np.dtype(x.kind)),
        "shape": Tuple(()),
        "ndim": Scalar.literal(0),
        "size": Scalar.literal(1),
        "T": x,
    }
    return constants.get(name) if x.is_numpy else None
