"""The derivatives of operations on whole arrays: NumPy's C loops, and linear call-outs."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from loopwright.autodiff.library import Library, array_boundary
from loopwright.autodiff.slopes import no_rule
from loopwright.autodiff.structure import add_to, clear_at_once
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import c_loops, lw, memref
from loopwright.ir.program import memref_type
from loopwright.runtime import boundary
from loopwright.stdlib.derivatives import algebra, fourier

#: The shadow of an array, or `None` if it is not active.
Shadows = Callable[[Value], Value | None]


@dataclass(frozen=True)
class CLoop:
    """A call of one of NumPy's C loops, with its arrays split into operands and results.

    A sort has no `results`: it changes its operand.
    """

    op: c_loops.ArrayLoopOp
    name: str
    operands: Sequence[Value]
    results: Sequence[Value]
    are_complex: Sequence[bool]

    @classmethod
    def of(cls, op: c_loops.ArrayLoopOp) -> CLoop:
        path, types, *_ = op.function.split(":")
        count = (
            pkgutil.resolve_name(path).nin if isinstance(op, c_loops.GufuncOp) else len(op.arrays)
        )
        are_complex = [code in "FD" for code in types.replace("->", "")]
        return cls(op, path.rpartition(".")[2], op.arrays[:count], op.arrays[count:], are_complex)

    @property
    def outputs(self) -> Sequence[Value]:
        """The arrays in which it leaves something. QR leaves its factors in its operand."""
        if isinstance(self.op, c_loops.SortOp):
            return self.operands[-1:]
        return self.op.arrays if "qr" in self.name else self.results

    def apply(
        self,
        b: Builder,
        library: Library,
        primals: Sequence[Value],
        shadows: Shadows,
        is_adjoint: bool,
    ) -> None:
        """Call the tangent or adjoint rule. `primals` are the arrays as the C loop saw them."""
        if self.name not in algebra.RULES:
            no_rule(self.op)
        arrays = [*primals, *map(shadows, self.op.arrays)]
        complexes = [*self.are_complex] * 2
        ranks = [
            memref.type_of(x).rank - c for x, c in zip(self.op.arrays, complexes, strict=False)
        ]
        is_stacked = 3 in ranks[: len(self.operands)]
        stacks = [
            is_stacked and (rank == 3 or at >= len(self.operands)) for at, rank in enumerate(ranks)
        ] * 2

        def call(items: Sequence[Value | None]) -> None:
            pairs = zip(items, complexes, strict=True)
            types = [array_boundary(x, c) if x else boundary.Constant(None) for x, c in pairs]
            library.call(b, algebra.RULES[self.name][is_adjoint], types, [*filter(None, items)])

        def one(index: Value, _: list[Value]) -> None:
            given = zip(arrays, stacks, complexes, strict=True)
            call([_item(b, x, index, c) if x and is_many else x for x, is_many, c in given])

        if is_stacked:
            b.for_(0, self.op.numbers[0], one)
        else:
            call(arrays)
        for shadow in filter(None, map(shadows, self.results if is_adjoint else ())):
            clear_at_once(b, shadow)


def _item(b: Builder, stack: Value, index: Value, is_complex: bool) -> Value:
    """One matrix of a stack. A stack of one is broadcast."""
    count, *sizes = b.sizes(stack)
    start = [b.select(b.compare("eq", count, 1), 0, index), *[b.constant(0)] * len(sizes)]
    item = b.view(stack, start, sizes, [b.constant(1)] * len(sizes), range(1, len(sizes) + 1))
    item.type = memref_type(array_boundary(item, is_complex))
    return item


def is_linear_callout(op: Operation, library: Library) -> bool:
    if not isinstance(op, lw.CalloutOp) or "fresh" not in op.attributes:
        return False
    callout = library.callout(op)
    has_array = bool(callout.arguments[: len(callout.arguments) - len(callout.keywords)])
    has_array = has_array and isinstance(callout.arguments[0], boundary.Array)
    return has_array and fourier.is_linear(callout.function)


def flows_of(op: Operation, library: Library) -> tuple[Sequence[Value], Sequence[Value]] | None:
    """The arrays from which it computes, and those that it computes."""
    if is_linear_callout(op, library):
        return op.operands[:1], op.results
    if not isinstance(op, c_loops.ArrayLoopOp):
        return None
    loop = CLoop.of(op)
    return loop.operands, () if loop.name == "argsort" else loop.outputs


def transpose_callout(
    b: Builder, op: Operation, library: Library, source: Value, result: Value
) -> None:
    """Add to `source` the transpose of a linear call-out, applied to `result`. Both are shadows."""
    callout = library.callout(op)
    first = callout.arguments[0]
    assert isinstance(first, boundary.Array)
    dense = boundary.Array(first.dtype, first.ndim, first.ndim - 1, order=tuple(range(first.ndim)))
    back = replace(
        callout,
        function=partial(fourier.transposed, callout.function),
        arguments=(callout.result, *callout.arguments),
        result=dense,
    )
    attributes = op.attributes | {"callout": library.add_callout(back)}
    operands = (result, source, *op.operands[1:])
    add_to(b, b.value(op.name, operands, memref_type(dense), attributes), source)
    clear_at_once(b, result)
