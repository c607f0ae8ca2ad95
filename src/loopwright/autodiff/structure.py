"""Small questions about structured code, and small pieces of it, that the rest shares."""

from __future__ import annotations

import linecache
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NoReturn

from loopwright.errors import Place, UnsupportedError
from loopwright.ir.attributes import UNIT, Attribute, DenseArray
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import derivatives, func, lw, memref, scf
from loopwright.ir.interfaces import View
from loopwright.ir.patterns import origin_of
from loopwright.ir.types import F64, I1, I64, INDEX, FunctionType, Type, array_type, byte_size
from loopwright.transforms.rewriting import blocks_of, with_views


def refuse(op: Operation, cause: str, rewrite: str) -> NoReturn:
    at = op.location
    text = linecache.getline(at.file, at.line)
    raise UnsupportedError(cause, rewrite, Place(at.file, at.line, text, at.column))


@dataclass(frozen=True)
class Junction:
    """A point where control flow merges.

    Each of the `feeders` hands its last operands to all `owners`.
    """

    owners: Sequence[Block | Operation]
    feeders: Sequence[Operation]

    @property
    def receivers(self) -> list[tuple[Value, ...]]:
        """The values that receive each position. A `for` loop's counter is not among them."""
        lists = [x.arguments if isinstance(x, Block) else x.results for x in self.owners]
        count = min(map(len, lists))
        return list(zip(*(each[len(each) - count :] for each in lists), strict=True))

    @property
    def sources(self) -> list[tuple[Value, ...]]:
        count = len(self.receivers)
        return list(
            zip(*(x.operands[len(x.operands) - count :] for x in self.feeders), strict=True)
        )

    def receive(self, model: Value) -> list[Value]:
        """New receivers like `model`. The feeders must then be given their operands."""
        return [
            each.add_argument(model.type)
            if isinstance(each, Block)
            else each.add_result(model.type)
            for each in self.owners
        ]


def junctions(op: Operation) -> list[Junction]:
    if isinstance(op, scf.ForOp):
        return [Junction([op.body, op], [op, op.body.terminator])]
    if isinstance(op, scf.WhileOp):
        entering = Junction([op.before], [op, op.after.terminator])
        return [entering, Junction([op.after, op], [op.before.terminator])]
    if isinstance(op, scf.IfOp) and op.else_block:
        return [Junction([op], [op.then_block.terminator, op.else_block.terminator])]
    return []


def append(op: Operation, *values: Value) -> None:
    op.set_operands((*op.operands, *values))


def retype(function: func.FuncOp) -> None:
    sides = function.parameters, function.entry.terminator.operands
    function.type = FunctionType(*(tuple(value.type for value in each) for each in sides))


def free_values(ops: Iterable[Operation]) -> list[Value]:
    """What these operations use of the code around them."""
    inner = [each for op in ops for each in op.walk()]
    own = {value for op in inner for value in op.results}
    own.update(value for op in inner for block in blocks_of(op) for value in block.arguments)
    return list(dict.fromkeys(value for op in inner for value in op.operands if value not in own))


def ops_between(first: Operation | None, end: Operation | None) -> list[Operation]:
    """The operations of one block from `first` up to, but without, `end`."""
    ops = []
    while first is not None and first is not end:
        ops.append(first)
        first = first.next
    return ops


def is_arbitrary(op: Operation) -> bool:
    """Whether it runs Python code that may use and change any array from outside."""
    return isinstance(op, lw.CalloutOp) and "arbitrary" in op.attributes


def is_allocated_in(array: Value, loop: Operation) -> bool:
    """Whether each iteration allocates the array, or the one that it is a view of."""
    origin = origin_of(array)
    return isinstance(origin.op, lw.EmptyOp) and loop.defines(origin)


def is_accessed(array: Value) -> bool:
    """Whether anything is done with the array or its views, beyond taking further views."""
    return any(not isinstance(user, View) for each in with_views(array) for user in each.users)


def or_zero(b: Builder, known: Mapping[Value, Value], value: Value) -> Value:
    """The tangent or adjoint of a number. One that is missing is zero."""
    return known.get(value) or b.constant(0, value.type)


def cast_array(b: Builder, value: Value, type_: Type) -> Value:
    """`value` as an argument of this type. Only arrays can differ, in their layouts."""
    return value if value.type == type_ else b.value("memref.cast", [value], type_)


def undefined(b: Builder, model: Value) -> Value:
    return b.boolean(False) if model.type == I1 else b.value("lw.undefined", (), model.type)


def is_within(b: Builder, array: Value, indices: dict[int, Value]) -> Value:
    return b.all_of(
        [b.compare("ult", index, b.dim(array, axis)) for axis, index in indices.items()]
    )


def accumulate(b: Builder, value: Value, array: Value, indices: Sequence[Value]) -> None:
    b.insert(derivatives.AccumulateOp((value, array, *indices)))


# Whole arrays


def _axes(array: Value) -> list[int]:
    """From the slowest in memory to the fastest, as far as its type tells."""
    type_ = memref.type_of(array)
    return sorted(range(type_.rank), key=lambda at: (at == type_.unit_axis, at == type_.pair_axis))


def each_element(
    b: Builder, array: Value, work: Callable[[list[Value]], object], *, is_cold: bool = False
) -> None:
    sizes, order = b.sizes(array), _axes(array)

    def nest(chosen: dict[int, Value]) -> None:
        if len(chosen) == len(order):
            work([chosen[axis] for axis in sorted(chosen)])
            return
        axis = order[len(chosen)]
        loop = b.for_(0, sizes[axis], lambda index, _: nest(chosen | {axis: index}))
        loop.attributes.update({scf.UNGUARDED: UNIT} if is_cold else {})

    nest({})


def copy(b: Builder, source: Value, target: Value, *, is_cold: bool = False) -> Value:
    each_element(b, target, lambda at: b.store(b.load(source, at), target, at), is_cold=is_cold)
    return target


def add_to(b: Builder, source: Value, target: Value) -> None:
    each_element(b, target, lambda at: accumulate(b, b.load(source, at), target, at))


def clear_at_once(b: Builder, array: Value) -> None:
    """Zero an array, by one `lw.clear` if it is new. That is short, but cannot be fused."""
    if isinstance(array.op, lw.EmptyOp):
        b.insert(lw.ClearOp([array], (), {"eager": UNIT}))
    else:
        clear(b, array)


def clear(b: Builder, array: Value) -> None:
    zero = b.constant(0, memref.type_of(array).element)
    each_element(b, array, lambda at: b.store(zero, array, at))


def like(b: Builder, array: Value, *, zeroed: bool = False) -> Value:
    """A new dense array of the same type and shape."""
    type_, order = memref.type_of(array), _axes(array)
    attributes: dict[str, Attribute] = {"order": DenseArray(I64, tuple(order))}
    attributes |= {derivatives.ZEROED: UNIT} if zeroed else {}
    is_known = type_.unit_axis is not None or not order
    dense = type_ if is_known else array_type(type_.rank, type_.element, order[-1])
    made = b.value("lw.empty", b.sizes(array), dense, attributes)
    return made if is_known else b.value("memref.cast", [made], type_)


def zeros_with_strides(b: Builder, array: Value) -> Value:
    """Zeros that lie as the elements of `array` do, so that any view of that fits them."""
    type_, sizes = memref.type_of(array), b.sizes(array)
    strides = [b.value("lw.stride", [array], INDEX, {"axis": at}) for at in range(type_.rank)]
    reaches = [
        b.mul(b.binary("maxsi", b.sub(n, 1), 0), x) for n, x in zip(sizes, strides, strict=True)
    ]
    low, high = (
        b.binary(
            "floordivsi",
            reduce(b.add, (b.binary(kind, x, 0) for x in reaches), b.constant(0)),
            byte_size(type_.element),
        )
        for kind in ("minsi", "maxsi")
    )
    room = b.empty([b.add(b.sub(high, low), 1)], type_.element)
    assert room.op is not None
    room.op.attributes[derivatives.ZEROED] = UNIT
    first = b.view(room, [b.sub(0, low)], [b.add(high, 1)], [b.constant(1)], [0])
    return b.value("lw.restride", (first, *sizes, *strides), type_)


def bytes_of(b: Builder, array: Value, sizes: Sequence[Value] | None = None) -> Value:
    """The array's size in bytes, as a float so that it cannot overflow."""
    total = b.constant(byte_size(memref.type_of(array).element), F64)
    for size in b.sizes(array) if sizes is None else sizes:
        total = b.binary("mulf", total, b.convert(size, F64))
    return total
