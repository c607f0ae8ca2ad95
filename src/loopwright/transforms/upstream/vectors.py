"""The operations on lanes, in the vector dialect."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from loopwright.ir.attributes import DenseArray, Opaque
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import lanes, memref
from loopwright.ir.types import I1, I64, INDEX, VectorType, element_of

#: Where MLIR's name of a reduction is not that of the `arith` operation.
_KINDS = {"addi": "add", "addf": "add", "muli": "mul", "mulf": "mul"}
_KINDS |= {"andi": "and", "ori": "or", "xori": "xor"}


def _reduction(b: Builder, op: Operation) -> list[Value]:
    kind = op.kind if isinstance(op, lanes.ReduceLanesOp) else "ori"
    attributes = {"kind": Opaque(f"#vector.kind<{_KINDS.get(kind, kind)}>")}
    return [b.value("vector.reduction", op.operands, op.result.type, attributes)]


def _lane(b: Builder, vector: Value, at: int) -> Value:
    position = {"static_position": DenseArray(I64, (at,))}
    return b.value("vector.extract", [vector], element_of(vector.type), position)


def _is_one_run(op: lanes.LaneAccess) -> bool:
    """Whether the lanes are consecutive elements, so that one vector access serves.

    A vector of truth values is packed, unlike an array of them.
    """
    type_ = memref.type_of(op.array)
    is_linear = all(index.type == INDEX for index in op.indices)
    is_along = op.steps == (*[0] * (type_.rank - 1), 1) and type_.unit_axis == type_.rank - 1
    return is_linear and is_along and type_.element != I1


def _each_lane(b: Builder, op: lanes.LaneAccess, data: Value) -> Iterator[tuple[int, list[Value]]]:
    """The number and the indices of each lane."""
    assert isinstance(data.type, VectorType)
    pairs = list(zip(op.indices, op.steps, strict=True))
    for at in range(data.type.lanes):
        yield (
            at,
            [
                b.add(index, at * step) if index.type == INDEX else _lane(b, index, at)
                for index, step in pairs
            ],
        )


def _load(b: Builder, op: lanes.LoadLanesOp) -> list[Value]:
    type_, mask = op.result.type, op.mask
    if _is_one_run(op) and mask is None:
        return [b.value("vector.load", op.operands, type_)]
    zero = b.constant(0, element_of(type_))
    if _is_one_run(op):
        zeros = b.value("vector.broadcast", [zero], type_)
        return [b.value("vector.maskedload", (*op.operands, zeros), type_)]

    def load(indices: list[Value]) -> list[Value]:
        return [b.load(op.array, indices)]

    elements = [
        b.if_(_lane(b, mask, at), partial(load, indices), lambda: [zero]).results[0]
        if mask
        else b.load(op.array, indices)
        for at, indices in _each_lane(b, op, op.result)
    ]
    return [b.value("vector.from_elements", elements, type_)]


def _store(b: Builder, op: lanes.StoreLanesOp) -> list[Value]:
    if _is_one_run(op):
        operands = (*op.operands[1:], op.value) if op.mask else op.operands
        b.insert(Operation(operands, name="vector.maskedstore" if op.mask else "vector.store"))
        return []

    def store(at: int, indices: list[Value]) -> None:
        b.store(_lane(b, op.value, at), op.array, indices)

    for at, indices in _each_lane(b, op, op.value):
        if op.mask:
            b.if_(_lane(b, op.mask, at), partial(store, at, indices))
        else:
            store(at, indices)
    return []


RULES: dict[str, Callable[..., list[Value]]] = {
    "lw.splat": lambda b, op: [b.value("vector.broadcast", op.operands, op.result.type)],
    "lw.iota": lambda b, op: [b.value("vector.step", (), op.result.type)],
    "lw.any_lane": _reduction,
    "lw.reduce_lanes": _reduction,
    "lw.load_lanes": _load,
    "lw.store_lanes": _store,
}
