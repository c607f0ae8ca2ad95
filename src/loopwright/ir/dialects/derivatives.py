"""Requests for derivatives, and what their code is made of. `derivatives` replaces them all."""

from __future__ import annotations

from typing import cast

from loopwright.ir.attributes import SymbolRef
from loopwright.ir.constraints import ANY, expect_attribute, expect_counts, expect_types
from loopwright.ir.core import Effects, Operation, Value
from loopwright.ir.dialects.arith import Elementwise
from loopwright.ir.interfaces import Access
from loopwright.ir.registry import register
from loopwright.ir.types import REF, FloatType

#: On `lw.empty`: the array starts out as zeros.
ZEROED = "lw.zeroed"


class RequestOp(Operation):
    """A request to differentiate the first `outputs` results of `function` by its first `inputs`.

    The first `arguments` operands are the function's. `level` is 1, or more within the function of
    another request.
    """

    @property
    def function(self) -> str:
        return cast(SymbolRef, self.attributes["function"]).name

    def number(self, name: str) -> int:
        return cast(int, self.attributes[name])

    @property
    def arguments(self) -> tuple[Value, ...]:
        return self.operands[: self.number("arguments")]

    def verify(self) -> None:
        expect_attribute(self, "function", SymbolRef)
        for name in ("arguments", "inputs", "outputs", "level"):
            expect_attribute(self, name, int)


@register
class JvpOp(RequestOp):
    """A forward-mode call. Input tangents follow the arguments, and output tangents the results."""

    NAME = "lw.jvp"


@register
class RecordOp(RequestOp):
    """The forward sweep of reverse mode. Its last result is the tape, whose kind is called `tape`.

    With the attribute `kept`, any array may change before the tape is used.
    """

    NAME = "lw.record"


@register
class RepeatableOp(RequestOp):
    """Whether a call of the function changes nothing but its inputs."""

    NAME = "lw.repeatable"

    def effects(self) -> Effects:
        return Effects()


@register
class PullbackOp(Operation):
    """The reverse sweep: from a tape of the kind `tape` and output cotangents to input ones."""

    NAME = "lw.pullback"

    def verify(self) -> None:
        expect_counts(self, ANY, ANY)
        expect_types(self, "a tape", self.operands[:1], [REF])
        expect_attribute(self, "tape", str)


@register
class DerivedOp(Elementwise):
    """It equals its first operand, and has the derivatives of the sum of the others.

    With the attribute `level`, that holds only for a request of that level, and to any other it is
    just its first operand.
    """

    NAME = "lw.derived"

    def verify(self) -> None:
        self.expect_uniform(len(self.operands), FloatType)


@register
class ScaleOp(Elementwise):
    """A derivative times a slope, where a zero derivative gives zero even against a NaN.

    With the attribute `either`, so does a zero slope.
    """

    NAME = "lw.scale"

    def verify(self) -> None:
        self.expect_uniform(2, FloatType)


@register
class AccumulateOp(Access):
    """Adds its first operand to an element. Such additions may come in any fixed order."""

    NAME = "lw.accumulate"

    @property
    def array(self) -> Value:
        return self.operands[1]

    @property
    def indices(self) -> tuple[Value, ...]:
        return self.operands[2:]

    def effects(self) -> Effects:
        return Effects(reads=(self.array,), writes=(self.array,), traps=True)
