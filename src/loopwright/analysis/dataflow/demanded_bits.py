"""How many of an integer's lowest bits can matter, were integers unbounded."""

from __future__ import annotations

from loopwright.analysis.dataflow.backward import BackwardAnalysis
from loopwright.analysis.dataflow.ranges import Ranges
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith
from loopwright.ir.interfaces import Call, ControlFlow, Loop
from loopwright.ir.patterns import mnemonic
from loopwright.ir.types import LONG, IntegerType

#: More bits than the value's type has: the whole value matters.
ALL = LONG.width + 1
_LOW_BITS_ONLY = ("addi", "subi", "muli", "andi", "ori", "xori")


class DemandedBits(BackwardAnalysis[int]):
    """For each integer, the number of low bits that its uses demand.

    Invariant: changing a value by a multiple of `2 ** bits` changes nothing, if `bits < ALL`.
    `ranges` must allow for wrapping.
    """

    bottom, exit_state = 0, ALL

    def __init__(self, root: Operation, ranges: Ranges) -> None:
        super().__init__(root, prune=False)
        self._ranges = ranges

    def join(self, left: int, right: int) -> int:
        return max(left, right)

    def transfer(self, op: Operation) -> None:
        demands = [ALL] * len(op.operands)
        kind = mnemonic(op)
        if kind in _LOW_BITS_ONLY:
            demands = [self[op.result]] * 2
            if kind == "andi":
                self._mask(op.operands, demands)
        elif kind == "shli":
            demands[0] = self[op.result]
        elif kind == "shrsi" and (count := arith.integer_of(op.operands[1])) is not None:
            demands[0] = self[op.result] + count
        elif kind == "select":
            demands[1:] = [self[op.result]] * 2
        elif kind == "index_cast" and op.result.type == LONG:
            demands[0] = self[op.result]
        elif kind in ("index_cast", "trunci") and op.operands[0].type == LONG:
            demands[0] = min(self[op.result], _width(op.result))
        for operand, bits in zip(op.operands, demands, strict=True):
            self.update(operand, bits if bits <= _width(operand) else ALL)

    def _mask(self, operands: tuple[Value, ...], demands: list[int]) -> None:
        """Narrow the demand on one operand of an `and` to the bits that the other may have.

        The range of that mask is that of its exact value, which is therefore demanded in full.
        """
        for mask in sorted((1, 0), key=lambda side: self._ranges.of(operands[side]).high):
            low, high = self._ranges.of(operands[mask])
            if low >= 0 and high.bit_length() < demands[1 - mask]:
                demands[mask], demands[1 - mask] = ALL, high.bit_length()
                return

    def branch_operand(self, op: ControlFlow, position: int) -> None:
        self.update(op.operands[position], ALL)

    def call_operand(self, call: Call, position: int) -> None:
        self.update(call.operands[position], ALL)

    def induction_variable(self, loop: Loop, variable: Value) -> None:
        self.update(variable, ALL)


def _width(value: Value) -> int:
    return min(value.type.width, LONG.width) if isinstance(value.type, IntegerType) else 0
