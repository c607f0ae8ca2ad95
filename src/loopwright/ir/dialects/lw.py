"""Loopwright's own operations: Python's errors, NumPy's arrays, and the runtime."""

from __future__ import annotations

from loopwright.ir.attributes import DenseArray
from loopwright.ir.core import Effects, Operation, Value
from loopwright.ir.dialects.arith import Elementwise
from loopwright.ir.dialects.memref import type_of
from loopwright.ir.interfaces import Call, Pure, View
from loopwright.ir.registry import register, register_family
from loopwright.ir.types import MemRefType

#: In `ViewOp.axes`: an axis along which the view does not move through its base.
NEW_AXIS = -1


@register
class CheckOp(Operation):
    """Raises unless its first operand is true.

    `error` is the name of a built-in exception, or the position of an exception class among the
    program's objects. `message` is a `str.format` template for the other operands, which are
    `index` or `f64` values.
    """

    NAME = "lw.check"

    @property
    def condition(self) -> Value:
        return self.operands[0]

    def effects(self) -> Effects:
        return Effects(raises=True)


class CheckedOp(Operation):
    """Arithmetic on Python ints: raises `OverflowError` if the result leaves 64 bits."""

    @property
    def unchecked(self) -> str:
        """The name of the operation that wraps instead."""
        return self.name.replace("lw.checked_", "arith.")

    def effects(self) -> Effects:
        return Effects(raises=True)


@register
class RangeLengthOp(Pure):
    """`len(range(start, stop, step))`, capped at the largest `index`; 0 if `step` is 0."""

    NAME = "lw.range_length"


@register
class LibmOp(Elementwise):
    """The pure C library function `function`, for those that the math dialect lacks."""

    NAME = "lw.libm"


@register
class UndefinedOp(Pure):
    """What an unbound variable holds. It may be passed along, but nothing depends on its value."""

    NAME = "lw.undefined"


@register
class VariableOp(Pure):
    """Says that the operands make up the final value of the user's variable `name`."""

    NAME = "lw.variable"


@register
class EmptyOp(Operation):
    """A new dense array, with one operand per size. `order` lists its axes, outermost first.

    Running out of memory raises `MemoryError`, but an array that is not needed may be dropped.
    """

    NAME = "lw.empty"

    @property
    def order(self) -> tuple[int, ...]:
        return dense_values(self, "order")

    def effects(self) -> Effects:
        return Effects(allocates=True)


@register
class ViewOp(View):
    """A slice, transpose or broadcast, wholly inside its base.

    Operands: the base, one offset per axis of the base, then the view's sizes, then its steps.
    Moving by one along axis `r` of the view moves by `steps[r]` along axis `axes[r]` of the base.
    The view is writable if the base is, unless it has the attribute `read_only`.
    """

    NAME = "lw.view"

    @property
    def axes(self) -> tuple[int, ...]:
        return dense_values(self, "axes")

    @property
    def offsets(self) -> tuple[Value, ...]:
        return self.operands[1 : 1 + type_of(self.base).rank]

    @property
    def sizes(self) -> tuple[Value, ...]:
        return self.operands[1 + type_of(self.base).rank :][: len(self.axes)]

    @property
    def steps(self) -> tuple[Value, ...]:
        return self.operands[len(self.operands) - len(self.axes) :]


@register
class RestrideOp(View):
    """A reshaped view from the base's first element. Operands: base, sizes, strides in bytes."""

    NAME = "lw.restride"

    @property
    def sizes(self) -> tuple[Value, ...]:
        return self.operands[1 : 1 + type_of(self.result).rank]

    @property
    def strides(self) -> tuple[Value, ...]:
        return self.operands[1 + type_of(self.result).rank :]


@register
class StrideOp(Pure):
    """The stride in bytes of its operand along `axis`."""

    NAME = "lw.stride"


@register
class WritableOp(Pure):
    """Whether NumPy allows stores to the array."""

    NAME = "lw.writable"


@register
class OverlapOp(Pure):
    """Whether the byte ranges of two arrays meet. An empty array meets nothing."""

    NAME = "lw.overlap"


@register
class SelfOverlapOp(Pure):
    """False only if no two elements of the array share a byte."""

    NAME = "lw.self_overlap"


@register
class CalloutOp(Operation):
    """Calls Python: entry number `callout` of the program's call-outs.

    With the attribute `fresh`, the arrays that it returns are new, and it writes to no operand.
    """

    NAME = "lw.callout"

    def effects(self) -> Effects:
        arrays = tuple(value for value in self.operands if isinstance(value.type, MemRefType))
        writes = () if "fresh" in self.attributes else arrays
        return Effects(reads=arrays, writes=writes, allocates=True, raises=True)


@register
class ThreadCountOp(Pure):
    """How many threads the pool has, the caller included."""

    NAME = "lw.thread_count"


@register
class ForkOp(Call):
    """Calls `callee(task, *operands[1:])` for each task below the first operand, on the pool."""

    NAME = "lw.fork"


@register
class RetainOp(Operation):
    """Adds a reference to the memory behind an array."""

    NAME = "lw.retain"

    def effects(self) -> Effects:
        return Effects(writes=self.operands)


@register
class ReleaseOp(Operation):
    """Drops a reference to the memory behind an array, and frees it with the last one."""

    NAME = "lw.release"

    def effects(self) -> Effects:
        return Effects(writes=self.operands)


register_family(CheckedOp, [f"lw.checked_{kind}" for kind in ("addi", "subi", "muli", "shli")])


def dense_values(op: Operation, name: str) -> tuple[int, ...]:
    array = op.attributes[name]
    assert isinstance(array, DenseArray)
    return array.values
