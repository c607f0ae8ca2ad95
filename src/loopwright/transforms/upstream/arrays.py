"""Temporary arrays, and the guard's questions about arrays, in the memref dialect.

The overlap tests must agree with those that `backend/arrays.py` writes in LLVM IR.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from loopwright.ir.attributes import DenseArray
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import lw, memref
from loopwright.ir.types import (
    I32,
    I64,
    INDEX,
    MemRefType,
    array_type,
    byte_size,
    is_machine_number,
)

#: What MLIR writes for a size, stride or offset that is an operand.
DYNAMIC = -(2**63)


def until_block_ends(b: Builder, sizes: Sequence[Value], type_: MemRefType) -> Value:
    """Allocate an array on the heap, and free it at the end of the builder's block."""
    segments = {"operandSegmentSizes": DenseArray(I32, (len(sizes), 0))}
    array = b.value("memref.alloc", sizes, type_, {**segments, "alignment": 64})
    Builder.before(b.block.terminator).insert(memref.DeallocOp([array]))
    return array


def _empty(b: Builder, op: lw.EmptyOp) -> list[Value]:
    """Lower `lw.empty`.

    The polyhedral passes make row-major arrays, which no other block sees.
    """
    type_ = memref.type_of(op.result)
    array = until_block_ends(b, op.operands, MemRefType(type_.shape, type_.element))
    return [b.value("memref.cast", [array], type_)]


@dataclass
class _Layout:
    """`offset` and `strides` count elements."""

    offset: Value
    sizes: list[Value]
    strides: list[Value]

    @classmethod
    def of(cls, b: Builder, array: Value) -> _Layout:
        type_ = memref.type_of(array)
        types = MemRefType((), type_.element, space=type_.space), *[INDEX] * (1 + 2 * type_.rank)
        _, offset, *rest = b.insert(
            Operation([array], types, name="memref.extract_strided_metadata")
        ).results
        return cls(offset, rest[: type_.rank], rest[type_.rank :])

    def reaches(self, b: Builder) -> list[Value]:
        """For each axis, the distance from its first element to its last."""
        pairs = zip(self.sizes, self.strides, strict=True)
        return [b.mul(b.sub(size, 1), stride) for size, stride in pairs]


def _is_plain(array: Value) -> bool:
    """Whether the array's byte range can be computed. If not, it is assumed to overlap."""
    type_ = memref.type_of(array)
    return is_machine_number(type_.element) and not type_.layout


def _byte_range(b: Builder, array: Value) -> tuple[Value, Value]:
    layout = _Layout.of(b, array)
    start = b.value("memref.extract_aligned_pointer_as_index", [array], INDEX)
    size, reaches = byte_size(memref.type_of(array).element), layout.reaches(b)
    low, high = (
        b.mul(reduce(b.add, (b.binary(kind, each, 0) for each in reaches), layout.offset), size)
        for kind in ("minsi", "maxsi")
    )
    return b.add(start, low), b.add(start, b.add(high, size))


def _overlap(b: Builder, op: Operation) -> list[Value]:
    if not all(map(_is_plain, op.operands)):
        return [b.boolean(True)]
    (low, high), (other_low, other_high) = (_byte_range(b, each) for each in op.operands)
    return [b.all_of([b.compare("ult", low, other_high), b.compare("ult", other_low, high)])]


def _self_overlap(b: Builder, op: Operation) -> list[Value]:
    """No two elements meet if each axis steps over all that the finer axes cover."""
    type_ = memref.type_of(op.operands[0])
    if type_.strides is None:
        return [b.boolean(bool(type_.layout))]
    layout = _Layout.of(b, op.operands[0])
    layout.strides = steps = [b.binary("maxsi", s, b.sub(0, s)) for s in layout.strides]
    covered, reaches = [b.constant(0)] * type_.rank, layout.reaches(b)
    for axis, other in itertools.permutations(range(type_.rank), 2):
        is_finer = b.compare("sle" if other < axis else "slt", steps[other], steps[axis])
        covered[axis] = b.add(covered[axis], b.select(is_finer, reaches[other], 0))
    meets = [
        b.all_of([b.compare("sgt", size, 1), b.compare("sle", step, reach)])
        for size, step, reach in zip(layout.sizes, steps, covered, strict=True)
    ]
    return [b.any_of(meets)]


def _view(b: Builder, op: lw.ViewOp) -> list[Value]:
    layout, type_ = _Layout.of(b, op.base), memref.type_of(op.result)
    offset = reduce(b.add, map(b.mul, op.offsets, layout.strides), layout.offset)
    strides = [
        b.mul(step, 0 if axis == lw.NEW_AXIS else layout.strides[axis])
        for step, axis in zip(op.steps, op.axes, strict=True)
    ]
    unknown = DenseArray(I64, (DYNAMIC,) * type_.rank)
    attributes = {
        "operandSegmentSizes": DenseArray(I32, (1, 1, type_.rank, type_.rank)),
        "static_offsets": DenseArray(I64, (DYNAMIC,)),
        "static_sizes": unknown,
        "static_strides": unknown,
    }
    general = replace(array_type(type_.rank, type_.element, None), space=type_.space)
    operands = (op.base, offset, *op.sizes, *strides)
    view = b.value("memref.reinterpret_cast", operands, general, attributes)
    return [b.value("memref.cast", [view], replace(type_, space=general.space))]


RULES: dict[str, Callable[..., list[Value]]] = {
    "lw.empty": _empty,
    "lw.view": _view,
    "lw.overlap": _overlap,
    "lw.self_overlap": _self_overlap,
}
