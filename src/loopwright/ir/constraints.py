"""The checks from which an operation's `verify` method is put together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeVar

from loopwright.ir.attributes import DenseArray
from loopwright.ir.core import Block, Operation, Region, Value, VerificationError
from loopwright.ir.types import (
    INDEX,
    FloatType,
    IntegerType,
    MemRefType,
    OpaqueType,
    ShapedType,
    Type,
    VectorType,
    is_memref,
    type_list,
)

_Kind = TypeVar("_Kind")

#: As a count: any number.
ANY = -1


def expect_counts(
    op: Operation, operands: int, results: int, *, regions: int = 0, successors: int = 0
) -> None:
    for noun, expected, actual in (
        ("operand", operands, op.operands),
        ("result", results, op.results),
        ("region", regions, op.regions),
        ("successor", successors, op.successors),
    ):
        if expected not in (ANY, len(actual)):
            raise VerificationError(op, f"needs {counted(expected, noun)}, but has {len(actual)}")


def expect_operand(op: Operation, position: int) -> Value:
    if position >= len(op.operands):
        raise VerificationError(op, f"needs at least {counted(position + 1, 'operand')}")
    return op.operands[position]


def expect_types(op: Operation, what: str, values: Sequence[Value], types: Iterable[Type]) -> None:
    actual, expected = [value.type for value in values], list(types)
    if actual != expected:
        raise VerificationError(
            op, f"needs {what} of type ({type_list(expected)}), but has ({type_list(actual)})"
        )


def expect_indices(op: Operation, what: str, values: Sequence[Value], count: int) -> None:
    expect_types(op, what, values, [INDEX] * count)


def expect_kind(op: Operation, value: Value, kind: type[IntegerType | FloatType]) -> None:
    """The value, or each of its elements, is of this kind, or of a type that we do not model."""
    type_ = value.type
    element = type_.element if isinstance(type_, VectorType | ShapedType) else type_
    if not isinstance(element, kind | OpaqueType):
        noun = "integers" if kind is IntegerType else "floats"
        raise VerificationError(op, f"needs {noun}, but has {type_}")


def expect_array(op: Operation, value: Value) -> MemRefType:
    if not isinstance(value.type, MemRefType):
        raise VerificationError(op, f"needs a memref of known rank, but has {value.type}")
    return value.type


def expect_any_array(op: Operation, value: Value) -> None:
    """A memref, whether or not its rank is known."""
    if not is_memref(value.type):
        expect_array(op, value)


def expect_attribute(op: Operation, name: str, kind: type[_Kind]) -> _Kind:
    attribute = op.attributes.get(name)
    if not isinstance(attribute, kind):
        raise VerificationError(op, f"needs the attribute '{name}', of kind {kind.__name__}")
    return attribute


def expect_integers(op: Operation, name: str, count: int = ANY) -> tuple[int, ...]:
    values = expect_attribute(op, name, DenseArray).values
    if count not in (ANY, len(values)):
        raise VerificationError(op, f"needs {counted(count, 'number')} in '{name}'")
    return values


def expect_segments(op: Operation, count: int) -> tuple[int, ...]:
    """The sizes of the `count` groups into which the operands fall."""
    sizes = expect_integers(op, "operandSegmentSizes", count)
    op.require(
        min(sizes) >= 0 and sum(sizes) == len(op.operands),
        "has 'operandSegmentSizes' that do not add up to its operands",
    )
    return sizes


def expect_block(op: Operation, region: Region, terminator: type[Operation]) -> Block:
    """The region's only block, which ends in `terminator`."""
    op.require(len(region.blocks) == 1, "needs exactly one block in each region")
    if not isinstance(region.entry.last, terminator):
        raise VerificationError(op, f"has a region that does not end in '{terminator.NAME}'")
    return region.entry


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
