"""The operations that we know. Importing this package registers them."""

from loopwright.ir.dialects import (  # noqa: F401
    affine,
    arith,
    builtin,
    c_loops,
    cf,
    derivatives,
    errors,
    func,
    heap,
    lanes,
    lw,
    marks,
    math,
    memref,
    raw,
    scf,
    tasks,
)
