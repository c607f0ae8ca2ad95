"""Rules that see through views, and answer questions about arrays from how they were made.

v = a[2:, j]; v[i]    ->    a[2 + i, j]
"""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.attributes import Attribute, DenseArray
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import lw, memref, scf
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.interfaces import Access, View
from loopwright.ir.patterns import are_apart
from loopwright.ir.types import I1, I64, INDEX, MemRefType
from loopwright.transforms.scalar.fold.algebra import Rule

_READ_ONLY = "read_only"


def _uncast(array: Value) -> Value:
    while isinstance(op := array.owner, memref.CastOp) and isinstance(op.base.type, MemRefType):
        array = op.base
    return array


def _plain_view(array: Value) -> lw.ViewOp | None:
    """The view that defines `array`, unless it reinterprets the elements."""
    op = array.owner
    if isinstance(op, lw.ViewOp):
        return op if memref.type_of(op.base).element == memref.type_of(array).element else None
    return None


def _in_base(view: lw.ViewOp, indices: Sequence[Value], b: Builder) -> list[Value]:
    moved = list(view.offsets)
    for index, step, axis in zip(indices, view.steps, view.axes, strict=True):
        if axis != lw.NEW_AXIS:
            moved[axis] = b.add(b.mul(index, step), moved[axis])
    return moved


def _access(op: Operation, b: Builder) -> Value | None:
    assert isinstance(op, Access)
    array, indices = _uncast(op.array), list(op.indices)
    while view := _plain_view(array):
        array, indices = _uncast(view.base), _in_base(view, indices, b)
        op.attributes.pop(scf.CREEPS, None)  # The view's steps may make the index jump.
    if array is not op.array:
        stored = op.operands[: -1 - len(op.indices)]
        op.set_operands((*stored, array, *indices))
    if isinstance(literal := array.owner, lw.LiteralOp):
        values, at = lw.dense_values(literal, "values"), integer_of(indices[0])
        if at is not None and 0 <= at < len(values):
            return b.constant(values[at], op.result.type)
    return None


def _view(op: Operation, b: Builder) -> Value | None:
    assert isinstance(op, lw.ViewOp)
    op.set_operand(0, _uncast(op.base))
    inner = _plain_view(op.base)
    if inner is None:
        return None
    axes = [lw.NEW_AXIS if axis == lw.NEW_AXIS else inner.axes[axis] for axis in op.axes]
    steps = [
        step if axis == lw.NEW_AXIS else b.mul(step, inner.steps[axis])
        for step, axis in zip(op.steps, op.axes, strict=True)
    ]
    attributes: dict[str, Attribute] = {**inner.attributes, **op.attributes}
    attributes["axes"] = DenseArray(I64, tuple(axes))
    operands = (inner.base, *_in_base(inner, op.offsets, b), *op.sizes, *steps)
    return b.value(op.name, operands, op.result.type, attributes)


def _cast(op: Operation, b: Builder) -> Value | None:
    source = _uncast(op.operands[0])
    return source if source.type == op.result.type else None


def _dim(op: Operation, b: Builder) -> Value | None:
    op.set_operand(0, _uncast(op.operands[0]))
    array, axis = op.operands[0], integer_of(op.operands[1])
    if axis is None or not isinstance(array.type, MemRefType) or not 0 <= axis < array.type.rank:
        return None
    if (size := array.type.shape[axis]) is not None:
        return b.constant(size)
    if isinstance(array.owner, lw.EmptyOp):
        return array.owner.operands[axis]
    if isinstance(array.owner, lw.LiteralOp):
        return b.constant(len(lw.dense_values(array.owner, "values")))
    return array.owner.sizes[axis] if isinstance(array.owner, lw.ViewOp | lw.RestrideOp) else None


def _stride(op: Operation, b: Builder) -> Value | None:
    op.set_operand(0, _uncast(op.operands[0]))
    source, axis = op.operands[0].owner, op.attributes["axis"]
    assert isinstance(axis, int)
    if isinstance(source, lw.RestrideOp):
        return source.strides[axis]
    if not isinstance(source, lw.ViewOp):
        return None
    if source.axes[axis] == lw.NEW_AXIS:
        return b.constant(0)
    stride = b.value(op.name, [source.base], INDEX, {"axis": source.axes[axis]})
    return b.mul(stride, source.steps[axis])


def _writable(op: Operation, b: Builder) -> Value | None:
    array = op.operands[0]
    while isinstance(view := array.owner, View) and isinstance(view.base.type, MemRefType):
        if _READ_ONLY in view.attributes:
            return b.boolean(False)
        array = view.base
    if isinstance(array.owner, lw.EmptyOp):
        return b.boolean(True)
    return None if array is op.operands[0] else b.value(op.name, [array], I1)


def _overlap(op: Operation, b: Builder) -> Value | None:
    return b.boolean(False) if are_apart(*op.operands) else None


def _self_overlap(op: Operation, b: Builder) -> Value | None:
    return b.boolean(False) if isinstance(_uncast(op.operands[0]).owner, lw.EmptyOp) else None


RULES: dict[str, Rule] = {
    "memref.load": _access,
    "memref.store": _access,
    "memref.cast": _cast,
    "memref.dim": _dim,
    "lw.view": _view,
    "lw.stride": _stride,
    "lw.writable": _writable,
    "lw.overlap": _overlap,
    "lw.self_overlap": _self_overlap,
}
