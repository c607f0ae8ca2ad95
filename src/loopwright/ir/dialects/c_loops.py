"""Calls of NumPy's and SciPy's own C loops, which need no GIL and no Python objects.

The attribute `function` names the loop: see `runtime.c_loops`.
"""

from __future__ import annotations

from loopwright.ir.constraints import (
    ANY,
    expect_attribute,
    expect_counts,
    expect_indices,
    expect_types,
)
from loopwright.ir.core import Effects, Operation, Value
from loopwright.ir.dialects.memref import array_operands
from loopwright.ir.registry import register
from loopwright.ir.types import I1, FloatType, IntegerType


class CLoopOp(Operation):
    """A call of a C loop.

    It counts as trapping: on operands that the program never gives it, it might take hours.
    """

    @property
    def function(self) -> str:
        return str(self.attributes["function"])


@register
class UfuncOp(CLoopOp):
    """A ufunc's loop, run on one element. A complex operand or result is its two parts.

    The loop sees its operands as scalars, with strides of 0. With `strided`, it sees arrays.
    """

    NAME = "lw.ufunc"

    def effects(self) -> Effects:
        return Effects(traps=True)

    def verify(self) -> None:
        expect_counts(self, ANY, ANY)
        expect_attribute(self, "function", str)
        types = [value.type for value in (*self.operands, *self.results)]
        self.require(all(isinstance(t, IntegerType | FloatType) for t in types), "needs scalars")


class ArrayLoopOp(CLoopOp):
    """A call of a C loop on whole arrays.

    Its operands are arrays and then numbers. It writes to all arrays but the first `inputs`.
    """

    @property
    def arrays(self) -> tuple[Value, ...]:
        return array_operands(self)

    @property
    def numbers(self) -> tuple[Value, ...]:
        return self.operands[len(self.arrays) :]

    def effects(self) -> Effects:
        inputs = self.attributes["inputs"]
        assert isinstance(inputs, int)
        return Effects(reads=self.arrays, writes=self.arrays[inputs:], traps=True)

    def verify(self) -> None:
        expect_attribute(self, "function", str)
        expect_attribute(self, "inputs", int)
        expect_indices(self, "numbers after its arrays", self.numbers, len(self.numbers))


@register
class GufuncOp(ArrayLoopOp):
    """A generalised ufunc's loop. Its numbers are NumPy's `dimensions`, and then its `steps`.

    The attribute `dimensions` counts the former. A result, if there is one, tells whether the loop
    raised the floating-point flag for an invalid operation, which is how `linalg` reports failure.
    """

    NAME = "lw.gufunc"

    def verify(self) -> None:
        super().verify()
        expect_attribute(self, "dimensions", int)
        expect_types(self, "a result", self.results, [I1][: len(self.results)])


@register
class SortOp(ArrayLoopOp):
    """Sorts a dense vector, or a second vector of indices into it. Its number is the length."""

    NAME = "lw.sort"

    def verify(self) -> None:
        super().verify()
        expect_counts(self, len(self.arrays) + 1, 0)
