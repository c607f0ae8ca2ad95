"""The operations that we know. Importing this package registers them."""

from loopwright.ir.dialects import arith, builtin, c_loops, cf, func, lanes, lw, math, memref, scf

__all__ = ["arith", "builtin", "c_loops", "cf", "func", "lanes", "lw", "math", "memref", "scf"]
