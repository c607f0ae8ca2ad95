"""What analyses may ask of an operation without knowing its name.

An operation takes part by inheriting from an interface. Every operation also answers
`Operation.effects`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from loopwright.ir.attributes import SymbolRef
from loopwright.ir.core import PURE, Block, Effects, Operation, Value


@dataclass(frozen=True)
class Edge:
    """One way in which control leaves an operation.

    It goes to the start of `target`, or, if that is `None`, to just after the operation that holds
    the regions. The operands at positions `operands` are handed to `inputs`, in order.
    """

    target: Block | None
    operands: range
    inputs: Sequence[Value]


def branch_edges(edges: list[Edge], condition: int | None) -> list[Edge]:
    """The edges that a two-way branch may take. The first is for a true condition."""
    return edges if condition is None else [edges[0 if condition else 1]]


def switch_edges(edges: list[Edge], cases: Sequence[int], flag: int | None) -> list[Edge]:
    """The edges that a switch may take. The first is its default, and the others its cases."""
    return edges if flag is None else [edges[1 + cases.index(flag) if flag in cases else 0]]


class Pure(Operation):
    """Results depend on operands alone, and the operation is safe to run anywhere."""

    def effects(self) -> Effects:
        return PURE


class ControlFlow(Pure, ABC):
    """An operation that passes control, and some of its operands, along edges."""

    @abstractmethod
    def edges(self) -> list[Edge]: ...

    def taken_edges(self, constants: Sequence[int | None]) -> list[Edge]:
        """The edges that may be taken, given the integer operands that are known."""
        return self.edges()

    def steering_operands(self) -> list[int]:
        """The positions of the operands that no edge forwards."""
        forwarded = {position for edge in self.edges() for position in edge.operands}
        return [position for position in range(len(self.operands)) if position not in forwarded]


class Branch(ControlFlow):
    """A terminator whose edge number `n` goes to `successors[n]`."""

    IS_TERMINATOR = True


class RegionBranch(ControlFlow):
    """An operation whose `edges` enter or skip its regions."""

    @abstractmethod
    def exit_edges(self, terminator: Operation) -> list[Edge]:
        """Where control goes from a terminator of one of the regions."""


class RegionTerminator(ControlFlow):
    """A terminator that hands control back to the `RegionBranch` around it."""

    IS_TERMINATOR = True

    def edges(self) -> list[Edge]:
        parent = self.parent_op
        return parent.exit_edges(self) if isinstance(parent, RegionBranch) else []


class Loop(RegionBranch):
    """An operation whose regions may run many times."""

    @property
    def induction_variable(self) -> Value | None:
        return None

    @property
    def induction_inputs(self) -> tuple[Value, ...]:
        """The values from which the induction variable is computed."""
        return ()

    @property
    def always_ends(self) -> bool:
        """Whether the number of iterations is finite whatever the body does."""
        return False


class Function(Pure, ABC):
    """A named body that calls can reach. Without a body it is external."""

    IS_ISOLATED = True

    @property
    def symbol(self) -> str:
        name = self.attributes["sym_name"]
        assert isinstance(name, str)
        return name

    @property
    def is_public(self) -> bool:
        return self.attributes.get("sym_visibility", "public") == "public"

    @property
    def is_external(self) -> bool:
        return not self.regions[0].blocks

    @property
    def parameters(self) -> list[Value]:
        return self.regions[0].entry.arguments


class Return(Pure):
    """A terminator that hands its operands to the results of the calls to its function."""

    IS_TERMINATOR = True


class Call(Operation):
    """A call. Its own `effects` are unknown; the call graph knows better."""

    @property
    def callee(self) -> str | None:
        """The symbol called; `None` for an indirect call."""
        callee = self.attributes.get("callee")
        return callee.name if isinstance(callee, SymbolRef) else None

    @property
    def argument_positions(self) -> range:
        """The operands that are forwarded to the callee's parameters."""
        return range(len(self.operands))


class View(Pure):
    """The result is an array in the memory of the first operand."""

    @property
    def base(self) -> Value:
        return self.operands[0]


class Access(Operation, ABC):
    """Reads or writes `array[indices]`, and no other memory."""

    @property
    @abstractmethod
    def array(self) -> Value: ...

    @property
    @abstractmethod
    def indices(self) -> tuple[Value, ...]: ...
