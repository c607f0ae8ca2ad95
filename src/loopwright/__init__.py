"""An optimizing compiler for numeric Python that gives exactly Python's answer."""

from loopwright.dispatch.decorator import jit, njit
from loopwright.dispatch.derivatives import (
    custom_jvp,
    grad,
    hessian,
    jacobian,
    jvp,
    value_and_grad,
    vjp,
)
from loopwright.errors import PerformanceWarning, UnsupportedError

__all__ = [
    "PerformanceWarning",
    "UnsupportedError",
    "__version__",
    "custom_jvp",
    "grad",
    "hessian",
    "jacobian",
    "jit",
    "jvp",
    "njit",
    "prange",
    "value_and_grad",
    "vjp",
]
__version__ = "0.1.0"

#: For code written for Numba. The compiler finds parallel loops by itself, so it needs no hint.
prange = range
