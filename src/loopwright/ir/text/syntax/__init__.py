"""The custom forms of each dialect. Importing this package registers them."""

from loopwright.ir.text.syntax import affine, arith, cf, func, memref, parallel, scf, vector

__all__ = ["affine", "arith", "cf", "func", "memref", "parallel", "scf", "vector"]
