"""The custom forms of each dialect. Importing this package registers them."""

from loopwright.ir.text.syntax import arith, cf, func, memref, scf

__all__ = ["arith", "cf", "func", "memref", "scf"]
