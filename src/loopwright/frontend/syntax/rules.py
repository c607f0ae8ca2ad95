"""The tables of `table`, once every module that adds rules to them has been imported."""

from loopwright.frontend.arrays import (
    constructors,  # noqa: F401
    facts,  # noqa: F401
    neighbours,  # noqa: F401
    reductions,  # noqa: F401
    selections,  # noqa: F401
    statistics,  # noqa: F401
)
from loopwright.frontend.interop import (
    linalg,  # noqa: F401
    sorting,  # noqa: F401
)
from loopwright.frontend.syntax import (
    builtin_functions,  # noqa: F401
    math_functions,  # noqa: F401
)
from loopwright.frontend.types.table import FUNCTIONS, METHODS

__all__ = ["FUNCTIONS", "METHODS"]
