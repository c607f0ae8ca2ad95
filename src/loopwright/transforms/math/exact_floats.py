"""Floating-point code written as formulas, and the sums and products that lose nothing.

Every operation built here rounds exactly as written, under `fastmath=True` too. The error-free
transformations are those of Dekker (1971) and Knuth (TAOCP 4.2.2).
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from loopwright.ir.attributes import Opaque
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.types import F64, IntegerType, element_of, shaped_like

AS_WRITTEN = Opaque("#arith.fastmath<none>")

Term: TypeAlias = "Real | float"


@dataclass(frozen=True)
class Real:
    """A float, or a vector of floats, whose operators insert operations at `builder`."""

    builder: Builder
    value: Value

    @property
    def is_double(self) -> bool:
        return element_of(self.value.type) == F64

    @property
    def fraction_bits(self) -> int:
        return 52 if self.is_double else 23

    @property
    def bias(self) -> int:
        return 1023 if self.is_double else 127

    @property
    def shifter(self) -> float:
        """Adding this rounds a small number to a whole one, and leaves that in the last bits."""
        return 1.5 * 2.0**self.fraction_bits

    def like(self, term: Term) -> Real:
        """`term`, with a number turned into a constant of this value's type."""
        if isinstance(term, Real):
            return term
        return Real(self.builder, self.builder.constant(term, self.value.type))

    def apply(self, name: str, *others: Term) -> Real:
        operands = [self.value, *(self.like(other).value for other in others)]
        result = self.builder.value(name, operands, self.value.type, {"fastmath": AS_WRITTEN})
        return Real(self.builder, result)

    def __add__(self, other: Term) -> Real:
        return self.apply("arith.addf", other)

    def __sub__(self, other: Term) -> Real:
        return self.apply("arith.subf", other)

    def __rsub__(self, other: float) -> Real:
        return self.like(other) - self

    def __mul__(self, other: Term) -> Real:
        return self.apply("arith.mulf", other)

    def __truediv__(self, other: Term) -> Real:
        return self.apply("arith.divf", other)

    def __rtruediv__(self, other: float) -> Real:
        return self.like(other) / self

    def __neg__(self) -> Real:
        return self.apply("arith.negf")

    def __abs__(self) -> Real:
        return self.apply("math.absf")

    def fma(self, factor: Term, addend: Term) -> Real:
        """`self * factor + addend`, rounded once."""
        return self.apply("math.fma", factor, addend)

    def with_sign_of(self, other: Real) -> Real:
        return self.apply("math.copysign", other)

    def compare(self, predicate: str, other: Term) -> Value:
        return self.builder.compare(predicate, self.value, self.like(other).value)

    def unless(self, condition: Value, other: Term) -> Real:
        """`other` where `condition` holds, and this value elsewhere."""
        return Real(
            self.builder, self.builder.select(condition, self.like(other).value, self.value)
        )

    def bits(self) -> Value:
        integer = IntegerType(64 if self.is_double else 32)
        type_ = shaped_like(self.value.type, integer)
        return self.builder.value("arith.bitcast", [self.value], type_)

    def from_bits(self, bits: Value) -> Real:
        return Real(self.builder, self.builder.value("arith.bitcast", [bits], self.value.type))


class Pair(NamedTuple):
    """The unrounded sum `high + low`."""

    high: Real
    low: Real

    @classmethod
    def of(cls, x: Real) -> Pair:
        return cls(x, x.like(0.0))

    def rounded(self) -> Real:
        return self.high + self.low

    def normalised(self) -> Pair:
        """The same sum, with `low` below the last place of `high`."""
        return ordered_sum(self.high, self.low)

    def negated(self) -> Pair:
        return Pair(-self.high, -self.low)

    def plus(self, other: Pair) -> Pair:
        high, error = exact_sum(self.high, other.high)
        return Pair(high, error + (self.low + other.low))

    def over(self, divisor: Pair) -> Pair:
        """Both pairs must be normalised, and the divisor's reciprocal a normal number."""
        reciprocal = 1.0 / divisor.high
        quotient = self.high * reciprocal
        minus = -quotient
        remainder = minus.fma(divisor.low, minus.fma(divisor.high, self.high) + self.low)
        return Pair(quotient, remainder * reciprocal)

    def unless(self, condition: Value, other: Pair) -> Pair:
        return Pair(self.high.unless(condition, other.high), self.low.unless(condition, other.low))


def exact_sum(left: Real, right: Term) -> Pair:
    high = left + right
    from_right = high - left
    return Pair(high, (left - (high - from_right)) + (left.like(right) - from_right))


def ordered_sum(large: Real, small: Real) -> Pair:
    """Exact if `large` is a multiple of the last place of `small`, as when it is the larger."""
    high = large + small
    return Pair(high, (large - high) + small)


def exact_product(left: Real, right: Term) -> Pair:
    high = left * right
    return Pair(high, left.fma(right, -high))
