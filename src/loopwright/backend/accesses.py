"""LLVM instructions that read and write elements. NumPy allows them at any alignment."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter

from loopwright.backend import text
from loopwright.backend.body import BodyWriter
from loopwright.backend.text import (
    Term,
    alike,
    lane_type,
    lanes_of,
    listed,
    llvm_type,
    word,
    zero_of,
)
from loopwright.ir.core import PURE, Operation
from loopwright.ir.dialects import arith, lanes, memref
from loopwright.ir.interfaces import Access
from loopwright.ir.types import INDEX, byte_size

_LONGEST_SHUFFLE = 4


def _in_memory(type_: str) -> str:
    """The type in which a value is stored: a truth value takes a byte."""
    return alike(type_, "i8") if lane_type(type_) == "i1" else type_


def _address(w: BodyWriter, op: Access) -> Term:
    """Where the scalar indices point. Under a mask, that may be outside the array."""
    array, type_ = w.array(op.array), memref.type_of(op.array)
    exact = not isinstance(op, lanes.LaneAccess) or op.mask is None
    exact = exact and all(index.type == INDEX for index in op.indices)
    instruction = "getelementptr inbounds" if exact else "getelementptr"
    pointer = array.data
    for axis in sorted(range(type_.rank), key=lambda axis: axis == type_.unit_axis):
        if op.indices[axis].type != INDEX:
            continue
        index, unit = w.term(op.indices[axis]), _in_memory(llvm_type(type_.element))
        if axis != type_.unit_axis:
            index, unit = w.binary("mul nsw" if exact else "mul", index, array.strides[axis]), "i8"
        pointer = w.let("ptr", f"{instruction} {unit}, {pointer}, {index}")
    return pointer


def _define_loaded(w: BodyWriter, op: Access, term: Term) -> None:
    is_truth = term.type != llvm_type(op.result.type)
    w.define(op.result, w.compare("ne", term, 0) if is_truth else term)


def _to_store(w: BodyWriter, op: Access) -> Term:
    term = w.term(op.operands[0])
    type_ = _in_memory(term.type)
    return term if type_ == term.type else w.cast("zext", term, type_)


def _read(w: BodyWriter, op: Access, type_: str, pointer: Term) -> Term:
    kind = "load volatile" if memref.VOLATILE in op.attributes else "load"
    return w.let(type_, f"{kind} {type_}, {pointer}, align 1{w.module.alias_tags(op)}")


def _write(w: BodyWriter, op: Access, term: Term, pointer: Term) -> None:
    """Write a store instruction.

    A blend with the array's own elements is stored as volatile. Otherwise LLVM would turn it into
    a masked store, which before AVX-512 is several times slower.
    """
    stored = op.operands[0].op
    sides = stored.operands[1:] if isinstance(stored, arith.SelectOp) else ()
    is_blend = any(
        isinstance(side.op, lanes.LoadLanesOp) and side.op.array is op.array for side in sides
    )
    kind = "store volatile" if is_blend and not w.module.target.has("avx512f") else "store"
    w.add(f"{kind} {term}, {pointer}, align 1{w.module.alias_tags(op)}")


def load(w: BodyWriter, op: memref.LoadOp) -> None:
    _define_loaded(w, op, _read(w, op, _in_memory(llvm_type(op.result.type)), _address(w, op)))


def store(w: BodyWriter, op: memref.StoreOp) -> None:
    _write(w, op, _to_store(w, op), _address(w, op))


def _direction(op: lanes.LaneAccess) -> int:
    """1 or -1 if the lanes are neighbours in memory, and 0 otherwise."""
    unit_axis = memref.type_of(op.array).unit_axis
    if unit_axis is None or any(index.type != INDEX for index in op.indices):
        return 0
    return op.steps[unit_axis] if sum(map(abs, op.steps)) == 1 else 0


def _reversed(w: BodyWriter, vector: Term) -> Term:
    return w.intrinsic("vector.reverse", vector)


def _contiguous_run(w: BodyWriter, op: lanes.LaneAccess, count: int) -> tuple[Term, Term | None]:
    """The lowest address of neighbouring lanes, and their mask in the order of memory."""
    pointer, mask = _address(w, op), w.term(op.mask) if op.mask else None
    if _direction(op) > 0:
        return pointer, mask
    size = w.array(op.array).strides[memref.type_of(op.array).unit_axis or 0]
    return w.offset(pointer, (1 - count) * int(size.name)), _reversed(w, mask) if mask else None


def _lane_stride(w: BodyWriter, op: lanes.LaneAccess) -> Term:
    total = word(0)
    for index, step, stride in zip(op.indices, op.steps, w.array(op.array).strides, strict=True):
        if step and index.type == INDEX:
            total = w.binary("add", total, w.binary("mul", stride, step))
    return total


def _pointers(w: BodyWriter, op: lanes.LaneAccess, count: int) -> Term:
    offsets = w.binary("mul", w.splat(_lane_stride(w, op), count), text.iota(count))
    for index, stride in zip(op.indices, w.array(op.array).strides, strict=True):
        if index.type != INDEX:
            offsets = w.binary(
                "add", offsets, w.binary("mul", w.term(index), w.splat(stride, count))
            )
    return w.offset(_address(w, op), offsets)


def _each_pointer(w: BodyWriter, op: lanes.LaneAccess, count: int) -> list[Term]:
    """The address of each evenly spaced lane. One by one is quicker than a gather."""
    pointers, stride = [_address(w, op)], _lane_stride(w, op)
    for _ in range(count - 1):
        pointers.append(w.offset(pointers[-1], stride))
    return pointers


def _is_evenly_spaced(op: lanes.LaneAccess) -> bool:
    return op.mask is None and all(index.type == INDEX for index in op.indices)


def _short_step(op: lanes.LaneAccess) -> int:
    """The step between the lanes if it is short, as for the channels of pixels; otherwise 0.

    All between such lanes is loaded too, and shuffled away.
    """
    unit_axis = memref.type_of(op.array).unit_axis
    step = op.steps[unit_axis] if unit_axis is not None and _is_evenly_spaced(op) else 0
    return step if sum(map(abs, op.steps)) == step <= _LONGEST_SHUFFLE else 0


def _pair_part(op: lanes.LaneAccess) -> int | None:
    """Which part of each pair the lanes touch, if those pairs are neighbours in memory."""
    axis = memref.type_of(op.array).pair_axis
    is_along = axis is not None and op.steps[axis] == sum(map(abs, op.steps)) == 1
    is_linear = all(index.type == INDEX for index in op.indices)
    return arith.integer_of(op.indices[-1]) if is_along and is_linear else None


def _paired_store(op: lanes.StoreLanesOp) -> lanes.StoreLanesOp | None:
    """The store of the pairs' other parts, if the two can be merged into one."""
    step = attrgetter("previous" if _pair_part(op) else "next")
    other = step(op)
    while other is not None and _lets_store_sink(other, op):
        other = step(other)
    if not isinstance(other, lanes.StoreLanesOp) or {_pair_part(op), _pair_part(other)} != {0, 1}:
        return None
    places = [(each.array, each.indices[:-1], each.mask) for each in (op, other)]
    return other if places[0] == places[1] else None


def _lets_store_sink(op: Operation, store: lanes.StoreLanesOp) -> bool:
    """Whether the store of the pairs' first parts may move down past `op`."""
    if isinstance(op, lanes.LoadLanesOp):
        return op.array is store.array and _pair_part(op) == 1
    return op.effects() is PURE and not op.regions


def _shuffled(w: BodyWriter, first: Term, second: Term, picks: Sequence[int]) -> Term:
    count, numbers = len(picks), listed([f"i32 {pick}" for pick in picks])
    type_ = f"<{count} x {lane_type(first.type)}>"
    return w.let(type_, f"shufflevector {first}, {second}, <{count} x i32> <{numbers}>")


def _interleaved(w: BodyWriter, first: Term, second: Term) -> Term:
    count = lanes_of(first.type)
    return _shuffled(w, first, second, [at // 2 + at % 2 * count for at in range(2 * count)])


def _pairs(w: BodyWriter, op: lanes.LaneAccess, part: int) -> tuple[Term, Term | None]:
    """The address of the first pair, and a mask for both parts of each."""
    pointer = w.offset(_address(w, op), -part * byte_size(memref.type_of(op.array).element))
    return pointer, _interleaved(w, w.term(op.mask), w.term(op.mask)) if op.mask else None


def _read_run(w: BodyWriter, op: Access, type_: str, pointer: Term, mask: Term | None) -> Term:
    if mask is None:
        return _read(w, op, type_, pointer)
    zero = zero_of(type_)
    return w.let(type_, _masked(w, op, "load", type_, _unaligned(pointer), mask, zero))


def _write_run(w: BodyWriter, op: Access, vector: Term, pointer: Term, mask: Term | None) -> None:
    if mask is None:
        _write(w, op, vector, pointer)
    else:
        w.add(_masked(w, op, "store", "void", vector, _unaligned(pointer), mask))


def _masked(w: BodyWriter, op: Access, name: str, type_: str, *arguments: object) -> str:
    return f"call {type_} @llvm.masked.{name}({listed(arguments)}){w.module.alias_tags(op)}"


def _unaligned(pointer: Term) -> str:
    return f"{pointer.type} align 1 {pointer.name}"


def _scattered(w: BodyWriter, op: lanes.LaneAccess, count: int) -> tuple[str, Term]:
    """The pointers and the mask of a gather or a scatter."""
    mask = w.term(op.mask) if op.mask else text.literal(f"<{count} x i1>", 1)
    return _unaligned(_pointers(w, op, count)), mask


def load_lanes(w: BodyWriter, op: lanes.LoadLanesOp) -> None:
    type_ = _in_memory(llvm_type(op.result.type))
    count, zero = lanes_of(type_), zero_of(type_)
    if _direction(op):
        result = _read_run(w, op, type_, *_contiguous_run(w, op, count))
        result = result if _direction(op) > 0 else _reversed(w, result)
    elif (part := _pair_part(op)) is not None:
        run = _read_run(w, op, f"<{2 * count} x {lane_type(type_)}>", *_pairs(w, op, part))
        result = _shuffled(w, run, run, range(part, 2 * count, 2))
    elif step := _short_step(op):
        run = _read(w, op, f"<{(count - 1) * step + 1} x {lane_type(type_)}>", _address(w, op))
        result = _shuffled(w, run, run, range(0, count * step, step))
    elif _is_evenly_spaced(op):
        result = zero
        for lane, pointer in enumerate(_each_pointer(w, op, count)):
            element = _read(w, op, lane_type(type_), pointer)
            result = w.let(type_, f"insertelement {result}, {element}, i64 {lane}")
    else:
        pointers, mask = _scattered(w, op, count)
        result = w.let(type_, _masked(w, op, "gather", type_, pointers, mask, zero))
    _define_loaded(w, op, result)


def store_lanes(w: BodyWriter, op: lanes.StoreLanesOp) -> None:
    vector = _to_store(w, op)
    count = lanes_of(vector.type)
    if _direction(op):
        vector = vector if _direction(op) > 0 else _reversed(w, vector)
        _write_run(w, op, vector, *_contiguous_run(w, op, count))
    elif other := _paired_store(op):
        if _pair_part(op):
            _write_run(w, op, _interleaved(w, _to_store(w, other), vector), *_pairs(w, op, 1))
    elif _is_evenly_spaced(op):
        for lane, pointer in enumerate(_each_pointer(w, op, count)):
            _write(w, op, w.lane(vector, word(lane)), pointer)
    else:
        w.add(_masked(w, op, "scatter", "void", vector, *_scattered(w, op, count)))


RULES = {
    memref.LoadOp: load,
    memref.StoreOp: store,
    lanes.LoadLanesOp: load_lanes,
    lanes.StoreLanesOp: store_lanes,
}
