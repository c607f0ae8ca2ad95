"""An optimizing compiler for numeric Python that gives exactly Python's answer."""

from loopwright.dispatch.decorator import jit, njit
from loopwright.errors import PerformanceWarning, UnsupportedError

__all__ = ["PerformanceWarning", "UnsupportedError", "__version__", "jit", "njit", "prange"]
__version__ = "0.1.0"

#: For code written for Numba. The compiler finds parallel loops by itself, so it needs no hint.
prange = range
