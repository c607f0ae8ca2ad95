"""For each function, its slope by each operand, given the operands and then the result.

They hold for complex operands too. `None` stands for an operand that has no rule.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

_LN2, _LN10 = math.log(2.0), math.log(10.0)
#: The slope of `erf` at zero.
ERF_SLOPE = 2.0 / math.sqrt(math.pi)


def _gap(term: Any, total: Any) -> Any:
    """The logarithm of a term's share in a total, from theirs. A zero term has no share."""
    return term if term == -np.inf else term - total


def _cosine(side: Any, length: Any) -> Any:
    return side / length if length != 0 else type(side)(0)


SLOPES: dict[str, tuple[Any, ...]] = {
    "sqrt": (lambda x, y: 0.5 / y,),
    "cbrt": (lambda x, y: 1.0 / (3.0 * y * y),),
    "reciprocal": (lambda x, y: -y * y,),
    "exp": (lambda x, y: y,),
    "exp2": (lambda x, y: _LN2 * y,),
    "expm1": (lambda x, y: np.exp(x),),
    "log": (lambda x, y: 1.0 / x,),
    "log2": (lambda x, y: 1.0 / (_LN2 * x),),
    "log10": (lambda x, y: 1.0 / (_LN10 * x),),
    "log1p": (lambda x, y: 1.0 / (1.0 + x),),
    "sin": (lambda x, y: np.cos(x),),
    "cos": (lambda x, y: -np.sin(x),),
    "tan": (lambda x, y: 1.0 + y * y,),
    "arcsin": (lambda x, y: 1.0 / np.sqrt((1.0 - x) * (1.0 + x)),),
    "arccos": (lambda x, y: -1.0 / np.sqrt((1.0 - x) * (1.0 + x)),),
    "arctan": (lambda x, y: 1.0 / (1.0 + x * x),),
    "sinh": (lambda x, y: np.cosh(x),),
    "cosh": (lambda x, y: np.sinh(x),),
    "tanh": (lambda x, y: (1.0 - y) * (1.0 + y),),
    "arcsinh": (lambda x, y: 1.0 / np.sqrt(1.0 + x * x),),
    "arccosh": (lambda x, y: 1.0 / (np.sqrt(x - 1.0) * np.sqrt(x + 1.0)),),
    "arctanh": (lambda x, y: 1.0 / ((1.0 - x) * (1.0 + x)),),
    "erf": (lambda x, y: ERF_SLOPE * np.exp(-x * x),),
    "erfc": (lambda x, y: -ERF_SLOPE * np.exp(-x * x),),
    "arctan2": (lambda a, b, y: b / (a * a + b * b), lambda a, b, y: -a / (a * a + b * b)),
    "hypot": (lambda a, b, y: _cosine(a, y), lambda a, b, y: _cosine(b, y)),
    "power": (
        lambda a, b, y: b * np.power(a, b - 1.0 if b != 0 or a != 0 else b),
        lambda a, b, y: y * np.log(a) if a != 0 else type(y)(0),
    ),
    "logaddexp": (lambda a, b, y: np.exp(_gap(a, y)), lambda a, b, y: np.exp(_gap(b, y))),
    "logaddexp2": (lambda a, b, y: np.exp2(_gap(a, y)), lambda a, b, y: np.exp2(_gap(b, y))),
    "ldexp": (lambda a, b, y: np.ldexp(type(a)(1), b), None),
}
