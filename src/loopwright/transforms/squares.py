"""Computes a scalar `x ** 2` as the C library does, but nearly always without calling it.

The library's result is within a little over half a unit in the last place of the exact square. So
it is `x * x`, unless the exact square lies almost midway between two floats.
"""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import math, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Loop
from loopwright.ir.types import I1
from loopwright.transforms.exact_floats import Real
from loopwright.transforms.fold.algebra import number_of
from loopwright.transforms.hoisting import describe

#: For double and single precision: the squares for which glibc and musl state an error of at most
#: 0.514 and 0.56 units, and by how much the rounding error of `x * x` may grow and still vanish.
_ORDINARY = {True: (1e-27, 1e27, 0.5 / 0.485), False: (2e-7, 5e6, 0.5 / 0.435)}


def is_square(op: Operation) -> bool:
    is_exact = op.name == "math.powf" and math.APPROXIMATE not in op.attributes
    return is_exact and number_of(op.operands[1]) == 2


def expand_squares(module: ModuleOp, context: PassContext) -> None:
    target = context.target
    squares = [op for op in module.walk() if is_square(op)]
    in_loops = {op for op in squares if op.is_inside(Loop)}
    for op in squares:
        b = Builder.before(op)
        if context.options.fastmath:
            op.replace_with([b.binary("mulf", op.operands[0], op.operands[0])])
        elif target.has("fma") or not target.triple.startswith("x86"):
            op.replace_with([_square(b, op)])
        if not context.options.fastmath and op in in_loops:
            context.declined(
                op.location,
                f"{describe(op)} rounds as the C library's `pow` does, which takes longer",
                advice="multiply the number by itself; the last bit then differs in rare cases",
            )


def _square(b: Builder, op: Operation) -> Value:
    x = Real(b, op.operands[0])
    low, high, margin = _ORDINARY[x.is_double]
    square = x * x
    error = x.apply("math.fma", x, -square)
    is_clear = error.apply("math.fma", margin, square).compare("oeq", square)
    is_ordinary = b.all_of([square.compare("ogt", low), square.compare("olt", high), is_clear])
    doubtful = b.negate(b.any_of([is_ordinary, x.compare("oeq", 0.0)]))
    needed = doubtful if doubtful.type == I1 else b.value("lw.any_lane", [doubtful], I1)

    def from_library() -> list[Value]:
        name = {"function": "pow" if x.is_double else "powf"}
        exact = b.value("lw.libm", (*op.operands, doubtful), x.value.type, name)
        return [b.select(doubtful, exact, square.value)]

    choice = b.if_(needed, from_library, lambda: [square.value])
    choice.attributes[scf.UNLIKELY] = UNIT
    return choice.result
