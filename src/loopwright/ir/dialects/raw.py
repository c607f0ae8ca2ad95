"""Memory and C functions that belong to Python's objects, reached by their addresses.

It all counts as the interpreter's state, so it stays in order with itself and with call-outs.
"""

from __future__ import annotations

from loopwright.ir.constraints import ANY, expect_attribute, expect_counts
from loopwright.ir.core import INTERPRETER, Effects, Operation
from loopwright.ir.interfaces import Pure
from loopwright.ir.registry import register
from loopwright.ir.types import MemRefType


@register
class PeekOp(Operation):
    """The number at an address plus an offset."""

    NAME = "lw.peek"

    def effects(self) -> Effects:
        return Effects(reads=(INTERPRETER,), traps=True)

    def verify(self) -> None:
        expect_counts(self, 2, 1)


@register
class PokeOp(Operation):
    """Stores its last operand at an address plus an offset."""

    NAME = "lw.poke"

    def effects(self) -> Effects:
        return Effects(writes=(INTERPRETER,), traps=True)

    def verify(self) -> None:
        expect_counts(self, 3, 0)


@register
class AddressOp(Pure):
    """The address of the C function that `runtime.c_loops` knows by the name `function`."""

    NAME = "lw.address"

    def verify(self) -> None:
        expect_counts(self, 0, 1)
        expect_attribute(self, "function", str)


@register
class IndirectOp(Operation):
    """Calls the C function at the address that is its first operand. That needs no GIL.

    An array is handed over as the address of its first element, and only read.
    """

    NAME = "lw.indirect"

    def effects(self) -> Effects:
        arrays = [value for value in self.operands if isinstance(value.type, MemRefType)]
        return Effects(reads=(INTERPRETER, *arrays), writes=(INTERPRETER,), traps=True)

    def verify(self) -> None:
        expect_counts(self, ANY, 1)
