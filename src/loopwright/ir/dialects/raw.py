"""Memory and C functions that belong to Python or to C, reached by their addresses.

It all counts as the interpreter's state, so it stays in order with itself and with call-outs.
"""

from __future__ import annotations

from loopwright.ir.constraints import (
    ANY,
    expect_array,
    expect_attribute,
    expect_counts,
    expect_indices,
)
from loopwright.ir.core import INTERPRETER, Effects, Operation
from loopwright.ir.dialects.memref import array_operands
from loopwright.ir.interfaces import Pure
from loopwright.ir.registry import register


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
        arrays = array_operands(self)
        return Effects(reads=(INTERPRETER, *arrays), writes=(INTERPRETER,), traps=True)

    def verify(self) -> None:
        expect_counts(self, ANY, 1)


@register
class ForeignOp(Operation):
    """Calls the ctypes function that is entry number `callout` of the program's call-outs.

    An array is handed over as the address of its first element. The function may do anything.
    """

    NAME = "lw.foreign"

    def effects(self) -> Effects:
        arrays = array_operands(self)
        return Effects(reads=arrays, writes=(INTERPRETER, *arrays), traps=True, unknown=True)

    def verify(self) -> None:
        self.require(len(self.results) <= 1, "has at most one result")
        expect_attribute(self, "callout", int)


@register
class ExposeOp(Operation):
    """The address of an array's first element. The array then lives until the call ends.

    If the address is used, the array escapes, so counts as used and changed.
    """

    NAME = "lw.expose"

    def effects(self) -> Effects:
        escaping = self.operands if self.result.users else ()
        return Effects(reads=self.operands, writes=escaping, traps=True)

    def verify(self) -> None:
        expect_counts(self, 1, 1)
        expect_array(self, self.operands[0])


@register
class WrapOp(Operation):
    """An array in memory that any other array may share, unless that is new and has not escaped.

    Operands: the address of a NumPy array that poses as its owner, an address, an offset from
    that, the sizes, and the strides in bytes.
    """

    NAME = "lw.wrap"

    def effects(self) -> Effects:
        return Effects(reads=(INTERPRETER,), traps=True)

    def verify(self) -> None:
        expect_counts(self, ANY, 1)
        count = 3 + 2 * expect_array(self, self.result).rank
        expect_indices(self, "addresses, an offset, sizes and strides", self.operands, count)
