"""LLVM instructions that make arrays and views, and answer questions about them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from math import prod

from loopwright.backend.arithmetic import overflowing
from loopwright.backend.body import BodyWriter
from loopwright.backend.text import FALSE, NULL, THREAD, TRUE, Descriptor, Term, llvm_type, word
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import lw, memref
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.types import byte_size
from loopwright.runtime.layout import ALIGNMENT, ArrayFlag, Block

_NEW_FLAGS = word(ArrayFlag.WRITABLE | ArrayFlag.WHOLE)
#: An array that grows gets a quarter more room than it needs.
_SPARE_SHIFT = 2


def item_size(array: Value) -> int:
    return byte_size(memref.type_of(array).element)


def _dense_layout(
    w: BodyWriter, op: Operation, sizes: list[Term], order: Sequence[int]
) -> tuple[Term, list[Term]]:
    """The bytes and the strides of a new array."""
    strides, span, too_big, is_empty = {}, word(item_size(op.result)), FALSE, FALSE
    for axis in reversed(order):
        strides[axis] = span
        span, overflow = overflowing(w, "smul", span, w.intrinsic("smax", sizes[axis], word(1)))
        too_big = w.binary("or", too_big, overflow)
        is_empty = w.binary("or", is_empty, w.compare("sle", sizes[axis], 0))
    w.raise_if(too_big, op, "ValueError", "array is too big")
    return w.select(is_empty, word(0), span), [strides[axis] for axis in range(len(sizes))]


def _allocate(w: BodyWriter, op: Operation, size: Term) -> Term:
    data = w.call("ptr", "lw_allocate", THREAD, size)
    w.raise_if(w.compare("eq", data, NULL), op, "MemoryError", "cannot allocate {} bytes", size)
    return data


def empty(w: BodyWriter, op: lw.EmptyOp) -> None:
    size, strides = _dense_layout(w, op, sizes := w.operands(op), op.order)
    data = _allocate(w, op, size)
    w.define(op.result, data, w.offset(data, -ALIGNMENT), _NEW_FLAGS, *sizes, *strides)


def clear(w: BodyWriter, op: lw.ClearOp) -> None:
    array = w.array(op.operands[0])
    size = reduce(partial(w.binary, "mul"), array.sizes, word(item_size(op.operands[0])))
    if "eager" in op.attributes:
        w.zero(array.data, size)
    else:
        w.add(f"call void @lw_clear({array.data}, {size})")


def literal(w: BodyWriter, op: lw.LiteralOp) -> None:
    element, values = llvm_type(memref.type_of(op.result).element), lw.dense_values(op, "values")
    data = w.module.constants(element, values)
    w.define(op.result, data, NULL, word(0), word(len(values)), word(item_size(op.result)))


def extend(w: BodyWriter, op: lw.ExtendOp) -> None:
    old, place, consumes = w.array(op.operands[0]), w.reserve(8), "consumes" in op.attributes
    sizes = [w.term(op.operands[1]), *old.sizes[1:]]
    size, strides = _dense_layout(w, op, sizes, range(len(sizes)))
    w.store(NULL, place, 0)
    if consumes:
        is_own = w.compare("eq", old.owner, w.offset(old.data, -ALIGNMENT))
        with w.only_if(w.binary("and", is_own, w.compare("eq", old.flags, _NEW_FLAGS))):
            is_last = w.compare("eq", w.load("i64", old.owner, Block.references.offset), 1)
            is_unseen = w.compare("eq", w.load("ptr", old.owner, Block.object.offset), NULL)
            has_room = w.compare("uge", w.load("i64", old.owner, Block.capacity.offset), size)
            stays = w.binary("and", w.binary("and", is_last, is_unseen), has_room)
            w.store(w.select(stays, old.data, NULL), place, 0)
    with w.only_if(w.compare("eq", w.load("ptr", place, 0), NULL)):
        spare = w.binary("lshr", size, _SPARE_SHIFT) if consumes else word(0)
        w.store(fresh := _allocate(w, op, w.binary("add", size, spare)), place, 0)
        kept = w.intrinsic("smin", w.binary("mul", old.sizes[0], strides[0]), size)
        w.copy(fresh, old.data, kept)
        if consumes:
            w.add(f"call void @lw_release({THREAD}, {old.owner})")
    data = w.load("ptr", place, 0)
    w.store(size, owner := w.offset(data, -ALIGNMENT), Block.size.offset)
    w.define(op.result, data, owner, _NEW_FLAGS, *sizes, *strides)


def on_stack(w: BodyWriter, op: memref.AllocOp) -> None:
    shape, item = [size or 0 for size in memref.type_of(op.result).shape], item_size(op.result)
    strides = [word(item * prod(shape[axis + 1 :])) for axis in range(len(shape))]
    data = w.reserve(item * prod(shape))
    w.define(op.result, data, NULL, word(ArrayFlag.WRITABLE), *map(word, shape), *strides)


def _part_of(w: BodyWriter, op: lw.ViewOp | lw.RestrideOp) -> Descriptor:
    base = w.array(op.base)
    kept = 0 if "read_only" in op.attributes else int(ArrayFlag.WRITABLE)
    return replace(
        base, flags=w.binary("and", base.flags, kept), sizes=tuple(map(w.term, op.sizes))
    )


def view(w: BodyWriter, op: lw.ViewOp) -> None:
    base = _part_of(w, op)
    data = base.data
    for offset, stride in zip(op.offsets, base.strides, strict=True):
        data = w.offset(data, w.binary("mul", w.term(offset), stride))
    strides = tuple(
        word(0) if axis == lw.NEW_AXIS else w.binary("mul", base.strides[axis], w.term(step))
        for axis, step in zip(op.axes, op.steps, strict=True)
    )
    w.define(op.result, *replace(base, data=data, strides=strides))


def restride(w: BodyWriter, op: lw.RestrideOp) -> None:
    w.define(op.result, *replace(_part_of(w, op), strides=tuple(map(w.term, op.strides))))


def cast(w: BodyWriter, op: memref.CastOp) -> None:
    w.define(op.result, *w.array(op.base))


def dim(w: BodyWriter, op: Operation) -> None:
    w.define(op.result, w.array(op.operands[0]).sizes[integer_of(op.operands[1]) or 0])


def stride(w: BodyWriter, op: Operation) -> None:
    axis = op.attributes["axis"]
    assert isinstance(axis, int)
    w.define(op.result, w.array(op.operands[0]).strides[axis])


def writable(w: BodyWriter, op: Operation) -> None:
    flag = w.binary("and", w.array(op.operands[0]).flags, int(ArrayFlag.WRITABLE))
    w.define(op.result, w.compare("ne", flag, 0))


def _has_elements(w: BodyWriter, array: Descriptor) -> Term:
    result = TRUE
    for size in array.sizes:
        result = w.binary("and", result, w.compare("ne", size, 0))
    return result


def _reaches(w: BodyWriter, array: Descriptor) -> list[Term]:
    """For each axis, the bytes from its first element to its last."""
    pairs = zip(array.sizes, array.strides, strict=True)
    return [w.binary("mul", w.binary("sub", size, 1), step) for size, step in pairs]


def _byte_range(w: BodyWriter, value: Value) -> tuple[Term, Term]:
    """The addresses between which an array lies. An empty array's range meets no other."""
    array = w.array(value)
    low = w.cast("ptrtoint", array.data, "i64")
    high = w.binary("add", low, item_size(value))
    for reach in _reaches(w, array):
        low = w.binary("add", low, w.intrinsic("smin", reach, word(0)))
        high = w.binary("add", high, w.intrinsic("smax", reach, word(0)))
    some = _has_elements(w, array)
    return w.select(some, low, -1), w.select(some, high, 0)


def overlap(w: BodyWriter, op: Operation) -> None:
    """Whether two arrays' byte ranges meet. Each is computed once, as LLVM merges them slowly."""
    for array in op.operands:
        if (op.block, array) not in w.byte_ranges:
            w.byte_ranges[op.block, array] = _byte_range(w, array)
    (low, high), (other_low, other_high) = (w.byte_ranges[op.block, each] for each in op.operands)
    w.define(
        op.result,
        w.binary("and", w.compare("ult", low, other_high), w.compare("ult", other_low, high)),
    )


def self_overlap(w: BodyWriter, op: Operation) -> None:
    """No two elements meet if each axis steps over all that the finer axes cover."""
    array = w.array(op.operands[0])
    steps = [w.intrinsic("abs", step, FALSE) for step in array.strides]
    reaches = _reaches(w, replace(array, strides=tuple(steps)))
    result = FALSE
    for axis, step in enumerate(steps):
        covered = word(item_size(op.operands[0]))
        for other, reach in enumerate(reaches):
            if other != axis:
                finer = w.compare("ule" if other < axis else "ult", steps[other], step)
                covered = w.binary("add", covered, w.select(finer, reach, 0))
        moves = w.compare("sgt", array.sizes[axis], 1)
        result = w.binary("or", result, w.binary("and", moves, w.compare("ult", step, covered)))
    w.define(op.result, w.binary("and", result, _has_elements(w, array)))


RULES = {
    lw.EmptyOp: empty,
    lw.ClearOp: clear,
    lw.LiteralOp: literal,
    lw.ExtendOp: extend,
    memref.AllocOp: on_stack,
    lw.ViewOp: view,
    lw.RestrideOp: restride,
    memref.CastOp: cast,
    memref.DimOp: dim,
    lw.StrideOp: stride,
    lw.WritableOp: writable,
    lw.OverlapOp: overlap,
    lw.SelfOverlapOp: self_overlap,
}
