"""An optimizing compiler for numeric Python that gives exactly Python's answer."""

from numpy import ndindex as pndindex

from loopwright.compat import extending
from loopwright.compat import modules as _modules
from loopwright.compat.callbacks import cfunc
from loopwright.compat.classes import deferred_type
from loopwright.compat.modules import NumbaWarning, config, cuda, experimental
from loopwright.compat.stencils import stencil
from loopwright.compat.vectorizing import guvectorize, vectorize
from loopwright.dispatch.decorator import jit, jit_module, njit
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
from loopwright.runtime.threads import set_thread_count as set_num_threads
from loopwright.runtime.threads import thread_count as get_num_threads
from loopwright.stdlib import typed, types
from loopwright.stdlib.hints import (
    get_parallel_chunksize,
    get_thread_id,
    literal_unroll,
    literally,
    objmode,
    parallel_chunksize,
    set_parallel_chunksize,
    threading_layer,
)
from loopwright.stdlib.pointers import carray, farray
from loopwright.stdlib.types import (
    b1,
    bool_,
    boolean,
    byte,
    c8,
    c16,
    char,
    complex64,
    complex128,
    double,
    f4,
    f8,
    float32,
    float64,
    from_dtype,
    i1,
    i2,
    i4,
    i8,
    int8,
    int16,
    int32,
    int64,
    int_,
    intc,
    intp,
    long_,
    longlong,
    none,
    optional,
    short,
    size_t,
    ssize_t,
    typeof,
    u1,
    u2,
    u4,
    u8,
    uchar,
    uint,
    uint8,
    uint16,
    uint32,
    uint64,
    uintc,
    uintp,
    ulong,
    ulonglong,
    ushort,
    void,
)

__version__ = "1.0.0"

#: For code written for Numba. The compiler finds parallel loops by itself, so it needs no hint.
prange = range
NumbaError = TypingError = UnsupportedError
NumbaDeprecationWarning = NumbaPendingDeprecationWarning = NumbaWarning
NumbaPerformanceWarning = PerformanceWarning

# fmt: off
__all__ = [
    "NumbaDeprecationWarning", "NumbaError", "NumbaPendingDeprecationWarning",
    "NumbaPerformanceWarning", "NumbaWarning", "PerformanceWarning", "TypingError",
    "UnsupportedError", "__version__", "b1", "bool_", "boolean", "byte", "c8", "c16", "carray",
    "cfunc", "char", "complex64", "complex128", "config", "cuda", "custom_jvp", "deferred_type",
    "double", "experimental", "extending", "f4", "f8", "farray", "float32", "float64", "from_dtype",
    "get_num_threads", "get_parallel_chunksize", "get_thread_id", "grad", "guvectorize", "hessian",
    "i1", "i2", "i4", "i8", "int8", "int16", "int32", "int64", "int_", "intc", "intp", "jacobian",
    "jit", "jit_module", "jvp", "literal_unroll", "literally", "long_", "longlong", "njit",
    "none", "objmode", "optional", "parallel_chunksize", "pndindex", "prange", "set_num_threads",
    "set_parallel_chunksize", "short", "size_t", "ssize_t", "stencil", "threading_layer", "typed",
    "typeof", "types", "u1", "u2", "u4", "u8", "uchar", "uint", "uint8", "uint16", "uint32",
    "uint64", "uintc", "uintp", "ulong", "ulonglong", "ushort", "value_and_grad", "vectorize",
    "vjp", "void",
]
# fmt: on

_modules.install()
