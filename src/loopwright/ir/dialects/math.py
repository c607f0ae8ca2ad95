"""Mathematical functions. They never raise: the front end emits Python's domain checks."""

from __future__ import annotations

from loopwright.ir.dialects.arith import Elementwise
from loopwright.ir.registry import register_family
from loopwright.ir.types import FloatType, IntegerType

UNARY = (
    *("absf", "absi", "ceil", "floor", "round", "roundeven", "trunc", "sqrt", "rsqrt", "cbrt"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erf", "erfc"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("asinh", "acosh", "atanh", "ctlz", "cttz", "ctpop"),
)
BINARY = ("atan2", "copysign", "powf", "ipowi")
TERNARY = ("fma",)
ON_INTEGERS = ("absi", "ctlz", "cttz", "ctpop", "ipowi")
#: Marks a function whose rounding NumPy leaves open, so that it need not be the C library's.
APPROXIMATE = "lw.approximate"


class MathOp(Elementwise):
    def verify(self) -> None:
        count = 3 if self.kind in TERNARY else 2 if self.kind in BINARY else 1
        self.expect_uniform(count, IntegerType if self.kind in ON_INTEGERS else FloatType)


register_family(MathOp, [f"math.{kind}" for kind in UNARY + BINARY + TERNARY])
