"""Unstructured control flow."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from loopwright.ir.attributes import DenseArray
from loopwright.ir.constraints import (
    ANY,
    expect_attribute,
    expect_counts,
    expect_integers,
    expect_kind,
    expect_segments,
    expect_types,
)
from loopwright.ir.core import UNKNOWN_LOCATION, Block, Effects, Location, Operation, Value
from loopwright.ir.interfaces import Branch, Edge, branch_edges, switch_edges
from loopwright.ir.registry import register
from loopwright.ir.types import I1, I32, IntegerType


@register
class BranchOp(Branch):
    NAME = "cf.br"

    def edges(self) -> list[Edge]:
        target = self.successors[0]
        return [Edge(target, range(len(self.operands)), target.arguments)]

    def verify(self) -> None:
        expect_counts(self, ANY, 0, successors=1)


class MultiwayBranch(Branch):
    """Operands: what chooses the successor, then the values for each successor in turn."""

    def segment_sizes(self) -> list[int]:
        """How many operands go to each successor."""
        return list(expect_integers(self, "operandSegmentSizes")[1:])

    def set_segment_sizes(self, sizes: Sequence[int]) -> None:
        self.attributes["operandSegmentSizes"] = DenseArray(I32, (1, *sizes))

    def edges(self) -> list[Edge]:
        edges, start = [], 1
        for target, size in zip(self.successors, self.segment_sizes(), strict=True):
            edges.append(Edge(target, range(start, start + size), target.arguments))
            start += size
        return edges

    def erase_operands(self, positions: Collection[int]) -> None:
        sizes = [sum(at not in positions for at in edge.operands) for edge in self.edges()]
        super().erase_operands(positions)
        self.set_segment_sizes(sizes)


@register
class CondBranchOp(MultiwayBranch):
    NAME = "cf.cond_br"
    INHERENT = ("branch_weights", "operandSegmentSizes")

    @classmethod
    def between(
        cls,
        condition: Value,
        if_true: tuple[Block, Sequence[Value]],
        if_false: tuple[Block, Sequence[Value]],
        location: Location = UNKNOWN_LOCATION,
    ) -> CondBranchOp:
        operands = (condition, *if_true[1], *if_false[1])
        op = cls(operands, successors=(if_true[0], if_false[0]), location=location)
        op.set_segment_sizes((len(if_true[1]), len(if_false[1])))
        return op

    def taken_edges(self, constants: Sequence[int | None]) -> list[Edge]:
        return branch_edges(self.edges(), constants[0])

    def verify(self) -> None:
        expect_counts(self, ANY, 0, successors=2)
        expect_types(self, "a condition", self.operands[: expect_segments(self, 3)[0]], [I1])


@register
class SwitchOp(MultiwayBranch):
    """The first successor is the default; the others belong to `cases`, in order."""

    NAME = "cf.switch"
    INHERENT = ("case_operand_segments", "case_values", "operandSegmentSizes")

    @property
    def cases(self) -> tuple[int, ...]:
        return expect_integers(self, "case_values") if "case_values" in self.attributes else ()

    def segment_sizes(self) -> list[int]:
        return [
            expect_integers(self, "operandSegmentSizes")[1],
            *expect_integers(self, "case_operand_segments"),
        ]

    def set_segment_sizes(self, sizes: Sequence[int]) -> None:
        super().set_segment_sizes((sizes[0], sum(sizes[1:])))
        self.attributes["case_operand_segments"] = DenseArray(I32, tuple(sizes[1:]))

    def taken_edges(self, constants: Sequence[int | None]) -> list[Edge]:
        return switch_edges(self.edges(), self.cases, constants[0])

    def verify(self) -> None:
        cases = self.cases
        expect_counts(self, ANY, 0, successors=1 + len(cases))
        flags, _, case_operands = expect_segments(self, 3)
        self.require(flags == 1, "needs one flag")
        expect_kind(self, self.operands[0], IntegerType)
        sizes = expect_integers(self, "case_operand_segments", len(cases))
        self.require(
            min(sizes, default=0) >= 0 and sum(sizes) == case_operands,
            "has 'case_operand_segments' that do not add up to its case operands",
        )


@register
class AssertOp(Operation):
    NAME = "cf.assert"
    INHERENT = ("msg",)

    def effects(self) -> Effects:
        return Effects(raises=True)

    def verify(self) -> None:
        expect_counts(self, 1, 0)
        expect_types(self, "a condition", self.operands, [I1])
        expect_attribute(self, "msg", str)
