"""Loopwright's own operations: Python's errors, NumPy's arrays, and the runtime."""

from __future__ import annotations

from loopwright.ir.attributes import DenseArray
from loopwright.ir.constraints import (
    ANY,
    expect_array,
    expect_attribute,
    expect_block,
    expect_counts,
    expect_indices,
    expect_integers,
    expect_operand,
    expect_types,
)
from loopwright.ir.core import INTERPRETER, Block, Effects, Operation, Resource, Value
from loopwright.ir.dialects.arith import Elementwise
from loopwright.ir.dialects.memref import array_operands, type_of
from loopwright.ir.dialects.scf import YieldOp
from loopwright.ir.interfaces import Edge, Pure, RegionBranch, View
from loopwright.ir.registry import register, register_family
from loopwright.ir.types import (
    F64,
    I1,
    INDEX,
    LONG,
    REF,
    IntegerType,
    Type,
    element_of,
    is_managed,
)

#: In `ViewOp.axes`: an axis along which the view does not move through its base.
NEW_AXIS = -1
#: On an access: the two numbers of a `ScopeOp`, and the class of the array within that scope.
ALIAS_CLASS = "lw.class"
#: On a function: it is not the user's, so its operations belong to the line that calls it.
LIBRARY = "lw.library"
#: On a function: it uses Python's objects, so it must not poll, which gives up the GIL.
HOLDS_GIL = "lw.holds_gil"
#: On a call-out: it only looks at its operands, as `print` does.
OBSERVES = "lw.observes"
_COUNTS = Resource("reference counts")


@register
class CheckOp(Operation):
    """Raises unless its first operand is true.

    `error` is the name of a built-in exception, or the position of an exception class among the
    program's exceptions. `message` is a `str.format` template for the other operands, which are
    `index` or `f64` values. With the attribute `code`, it is instead Python source that raises, and
    that knows the class as `error`, those operands as `details`, and NumPy as `np`.
    """

    NAME = "lw.check"

    @property
    def condition(self) -> Value:
        return self.operands[0]

    def effects(self) -> Effects:
        return Effects(raises=True)

    def verify(self) -> None:
        expect_counts(self, ANY, 0)
        expect_types(self, "a condition", self.operands[:1], [I1])
        details = all(value.type in (INDEX, F64) for value in self.operands[1:])
        self.require(details, "needs index or f64 values for its message")
        self.require(isinstance(self.attributes.get("error"), str | int), "needs an 'error'")
        expect_attribute(self, "message", str)


@register
class AttemptOp(RegionBranch):
    """Runs its region, which an `AbandonOp` may leave at any point.

    The operand is a rank-0 array of `i1`, which is set to true if that happens.
    """

    NAME = "lw.attempt"

    @property
    def flag(self) -> Value:
        return self.operands[0]

    @property
    def body(self) -> Block:
        return self.regions[0].entry

    def effects(self) -> Effects:
        return Effects(writes=(self.flag,))

    def edges(self) -> list[Edge]:
        return [Edge(self.body, range(0), ()), Edge(None, range(0), ())]

    def exit_edges(self, terminator: Operation) -> list[Edge]:
        return [Edge(None, range(len(terminator.operands)), ())]

    def verify(self) -> None:
        expect_counts(self, 1, 0, regions=1)
        flag = expect_array(self, self.flag)
        self.require((flag.rank, flag.element) == (0, I1), "needs a rank-0 array of i1")
        body = expect_block(self, self.regions[0], YieldOp)
        self.require(not body.arguments, "takes no block arguments")


@register
class AbandonOp(Operation):
    """If its operand is true, sets the flag of the innermost `AttemptOp` and leaves that at once.

    It counts as raising, so that nothing drops or reorders it.
    """

    NAME = "lw.abandon_if"

    @property
    def condition(self) -> Value:
        return self.operands[0]

    def effects(self) -> Effects:
        return Effects(raises=True)

    def verify(self) -> None:
        expect_counts(self, 1, 0)
        expect_types(self, "a condition", self.operands, [I1])
        self.require(self.enclosing(AttemptOp), "must be inside 'lw.attempt'")


class Marker(Operation):
    """An annotation of a point in the code. It counts as raising, so no pass moves or drops it."""

    def effects(self) -> Effects:
        return Effects(raises=True)

    def verify(self) -> None:
        expect_counts(self, 0, 0)


@register
class GuardFailedOp(Marker):
    """Counts one run of the in-order loops behind a guard."""

    NAME = "lw.guard_failed"


@register
class ScopeOp(Marker):
    """From here on, accesses of different classes in this scope touch different memory.

    `classes` is the scope's number and how many classes it has.
    """

    NAME = "lw.scope"


@register
class FenceOp(Operation):
    """Where other threads' stores become visible. No access moves across it."""

    NAME = "lw.fence"

    def effects(self) -> Effects:
        return Effects(unknown=True)

    def verify(self) -> None:
        expect_counts(self, 0, 0)


class CheckedOp(Operation):
    """Arithmetic on Python ints: raises `OverflowError` if the result leaves its type."""

    @property
    def unchecked(self) -> str:
        """The name of the operation that wraps instead."""
        return self.name.replace("lw.checked_", "arith.")

    def effects(self) -> Effects:
        return Effects(raises=True)

    def verify(self) -> None:
        expect_counts(self, 2, 1)
        expect_types(self, "operands", self.operands, [self.result.type] * 2)
        self.require(isinstance(element_of(self.result.type), IntegerType), "needs integers")


@register
class FloorModOp(Pure):
    """Python's `%` on long ints, whose divisor is not zero. `wide-ints` replaces it."""

    NAME = "lw.floormod"

    def verify(self) -> None:
        expect_counts(self, 2, 1)
        expect_types(self, "operands and a result", [*self.operands, self.result], [LONG] * 3)


@register
class RangeLengthOp(Pure):
    """`len(range(start, stop, step))`, capped at the largest `index`; 0 if `step` is 0."""

    NAME = "lw.range_length"

    def verify(self) -> None:
        expect_counts(self, 3, 1)
        expect_indices(self, "operands and a result", [*self.operands, self.result], 4)


@register
class LibmOp(Elementwise):
    """The pure C library function `function`, for those that the math dialect lacks.

    A last operand of truth values says which lanes are wanted; the others are unspecified.
    """

    NAME = "lw.libm"

    def verify(self) -> None:
        expect_counts(self, ANY, 1)
        expect_attribute(self, "function", str)


@register
class UndefinedOp(Pure):
    """What an unbound variable holds. It may be passed along, but nothing depends on its value."""

    NAME = "lw.undefined"

    def verify(self) -> None:
        expect_counts(self, 0, 1)


@register
class VariableOp(Pure):
    """Says that the operands make up the final value of the user's variable `name`."""

    NAME = "lw.variable"

    def verify(self) -> None:
        expect_counts(self, ANY, 0)
        expect_attribute(self, "name", str)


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

    def verify(self) -> None:
        expect_counts(self, ANY, 1)
        rank = expect_array(self, self.result).rank
        expect_indices(self, "sizes", self.operands, rank)
        order = expect_integers(self, "order")
        self.require(sorted(order) == list(range(rank)), "needs each axis once in 'order'")


@register
class ClearOp(Operation):
    """Sets to zero all bytes of an array that `lw.empty` has made.

    Unless it has the attribute `eager`, the pages of a large one are only cleared when touched.
    """

    NAME = "lw.clear"

    def effects(self) -> Effects:
        return Effects(writes=self.operands)

    def verify(self) -> None:
        expect_counts(self, 1, 0)
        expect_array(self, self.operands[0])


@register
class LiteralOp(Pure):
    """A vector of these integer `values`, which is never written."""

    NAME = "lw.literal"

    def verify(self) -> None:
        expect_counts(self, 0, 1)
        self.require(expect_array(self, self.result).rank == 1, "gives a vector")
        expect_integers(self, "values")


@register
class ExtendOp(Operation):
    """A new row-major array that begins with a dense row-major one, and has a longer first axis.

    With the attribute `consumes` it takes over a reference to the old array. If that was the last,
    the new one grows in its place, so that appending in a loop takes linear time.
    """

    NAME = "lw.extend"

    def effects(self) -> Effects:
        return Effects(reads=self.operands[:1], allocates=True)

    def verify(self) -> None:
        expect_counts(self, 2, 1)
        expect_array(self, self.operands[0])
        expect_array(self, self.result)
        expect_indices(self, "a length", self.operands[1:], 1)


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

    def verify(self) -> None:
        expect_counts(self, ANY, 1)
        base, view = expect_array(self, expect_operand(self, 0)), expect_array(self, self.result)
        axes = expect_integers(self, "axes", view.rank)
        self.require(
            all(NEW_AXIS <= axis < base.rank for axis in axes), "names no axis of its base"
        )
        expect_indices(
            self, "offsets, sizes and steps", self.operands[1:], base.rank + 2 * view.rank
        )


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

    def verify(self) -> None:
        expect_counts(self, ANY, 1)
        expect_array(self, expect_operand(self, 0))
        rank = expect_array(self, self.result).rank
        expect_indices(self, "sizes and strides", self.operands[1:], 2 * rank)


@register
class StrideOp(Pure):
    """The stride in bytes of its operand along `axis`."""

    NAME = "lw.stride"

    def verify(self) -> None:
        _expect_arrays(self, 1, [INDEX])
        axis = expect_attribute(self, "axis", int)
        self.require(0 <= axis < type_of(self.operands[0]).rank, "names no axis of its operand")


@register
class WritableOp(Pure):
    """Whether NumPy allows stores to the array."""

    NAME = "lw.writable"

    def verify(self) -> None:
        _expect_arrays(self, 1, [I1])


@register
class OverlapOp(Pure):
    """Whether the byte ranges of two arrays meet. An empty array meets nothing."""

    NAME = "lw.overlap"

    def verify(self) -> None:
        _expect_arrays(self, 2, [I1])


@register
class SelfOverlapOp(Pure):
    """False only if no two elements of the array share a byte."""

    NAME = "lw.self_overlap"

    def verify(self) -> None:
        _expect_arrays(self, 1, [I1])


@register
class CalloutOp(Operation):
    """Calls Python: entry number `callout` of the program's call-outs.

    With the attribute `fresh`, the arrays that it returns are new, and it changes nothing.
    With `arbitrary`, it may do anything. With neither, it may change its operands and the
    interpreter's state.
    """

    NAME = "lw.callout"

    def effects(self) -> Effects:
        arrays = array_operands(self)
        has_objects = any(value.type == REF for value in (*self.operands, *self.results))
        if has_objects or "arbitrary" in self.attributes:
            return Effects(allocates=True, raises=True, unknown=True)
        if "fresh" in self.attributes:
            return Effects(reads=arrays, allocates=True, raises=True)
        return Effects(reads=arrays, writes=(*arrays, INTERPRETER), allocates=True, raises=True)

    def verify(self) -> None:
        expect_counts(self, ANY, ANY)
        expect_attribute(self, "callout", int)


class CountOp(Operation):
    """Changes the number of references to an object, or to the memory behind an array."""

    def effects(self) -> Effects:
        return Effects(writes=tuple(_COUNTS if v.type == REF else v for v in self.operands))

    def verify(self) -> None:
        expect_counts(self, 1, 0)
        self.require(is_managed(self.operands[0].type), "needs an array or a reference")


@register
class RetainOp(CountOp):
    NAME = "lw.retain"


@register
class ReleaseOp(CountOp):
    """Frees the object or the memory with its last reference."""

    NAME = "lw.release"


register_family(CheckedOp, [f"lw.checked_{kind}" for kind in ("addi", "subi", "muli", "shli")])


def dense_values(op: Operation, name: str) -> tuple[int, ...]:
    array = op.attributes[name]
    assert isinstance(array, DenseArray)
    return array.values


def _expect_arrays(op: Operation, count: int, results: list[Type]) -> None:
    expect_counts(op, count, len(results))
    expect_types(op, "a result", op.results, results)
    for operand in op.operands:
        expect_array(op, operand)
