"""Single elements of arrays."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import canonical
from loopwright.frontend.types.values import Array, Scalar
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.types import I1


def _element_kind(array: Array) -> type:
    kind = canonical(array.dtype.type)
    assert kind is not None, array.dtype
    return kind


def wrapped(b: Emitter, index: Value, size: Value) -> Value:
    """`index`, counted from the end if it is negative."""
    known = integer_of(index)
    if known is None:
        return b.rarely(b.compare("slt", index, 0), b.add(index, size), index)
    return index if known >= 0 else b.add(size, index)


def checked_index(b: Emitter, index: Value, size: Value, message: str, *details: Value) -> Value:
    """The `wrapped` index, after raising `IndexError` if it is out of bounds."""
    at = wrapped(b, index, size)
    b.check(b.compare("ult", at, size), "IndexError", message, *details)
    return at


def position(b: Emitter, index: Value, size: Value, axis: int) -> Value:
    """`checked_index` along an axis of an array, with NumPy's message."""
    message = f"index {{}} is out of bounds for axis {axis} with size {{}}"
    return checked_index(b, index, size, message, index, size)


def is_writable(b: Emitter, array: Array) -> Value:
    return b.value("lw.writable", [array.value], I1)


def require_writable(b: Emitter, array: Array) -> None:
    b.check(is_writable(b, array), "ValueError", "assignment destination is read-only")


def load(b: Emitter, array: Array, indices: Sequence[Value]) -> Scalar:
    parts = [b.load(array.value, at) for at in _places(b, array, indices)]
    return Scalar.of(_element_kind(array), *parts)


def store(b: Emitter, array: Array, indices: Sequence[Value], scalar: Scalar) -> None:
    for part, at in zip(b.parts(scalar), _places(b, array, indices), strict=True):
        b.store(part, array.value, at)


def _places(b: Emitter, array: Array, indices: Sequence[Value]) -> list[Sequence[Value]]:
    if array.dtype.kind == "c":
        return [[*indices, b.constant(part)] for part in (0, 1)]
    return [indices]
