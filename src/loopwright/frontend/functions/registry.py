"""Importing this module fills the tables of types, rules and overloads."""

from loopwright.frontend.arrays import (  # noqa: F401
    constructors,
    facts,
    linalg,
    neighbours,
    reductions,
    selections,
    sorting,
    statistics,
)
from loopwright.frontend.containers import displays, iterators, keywords, ranges  # noqa: F401
from loopwright.frontend.functions import builtins, constants, intrinsics, math  # noqa: F401
from loopwright.stdlib import builtins as _builtins  # noqa: F401
from loopwright.stdlib import complex_math, integers, reals  # noqa: F401
