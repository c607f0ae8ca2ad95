"""The tables of `table`, once every module that adds rules to them has been imported."""

from loopwright.frontend import builtin_functions, math_functions  # noqa: F401
from loopwright.frontend.numpy import (  # noqa: F401
    constructors,
    facts,
    neighbours,
    reductions,
    selections,
    statistics,
)
from loopwright.frontend.table import FUNCTIONS, METHODS

__all__ = ["FUNCTIONS", "METHODS"]
