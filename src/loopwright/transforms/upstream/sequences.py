"""Rewrites parallel loops as nests of `scf.for`, whose order the scheduler then chooses anew."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.context import PassContext
from loopwright.ir.builder import Builder
from loopwright.ir.constraints import expect_indices, expect_integers, expect_segments
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.transforms.upstream.arrays import DYNAMIC

_MISFIT = "has operands or regions that do not fit its variables"


def order_parallel_loops(module: ModuleOp, context: PassContext) -> None:
    for op in module.walk_post_order():
        if op.name == "scf.parallel":
            count = len(_body(op, op).arguments)
            op.require(expect_segments(op, 4) == (*[count] * 3, len(op.results)), _MISFIT)
            _replace(op, op.operands[: 3 * count], op.operands[3 * count :])
        elif op.name == "scf.forall" and not op.results and "mapping" not in op.attributes:
            _replace(op, _mixed_bounds(op), ())


def _body(op: Operation, holder: Operation, number: int = 0) -> Block:
    blocks = [block for region in holder.regions[number:][:1] for block in region.blocks]
    op.require(len(blocks) == 1 and blocks[0].last, _MISFIT)
    return blocks[0]


def _mixed_bounds(op: Operation) -> list[Value]:
    count, b, given = len(_body(op, op).arguments), Builder.before(op), iter(op.operands)
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    numbers = [each for name in names for each in expect_integers(op, name, count)]
    op.require(numbers.count(DYNAMIC) == len(op.operands), _MISFIT)
    return [next(given) if each == DYNAMIC else b.constant(each) for each in numbers]


def _replace(op: Operation, bounds: Sequence[Value], inits: Sequence[Value]) -> None:
    """Replace a parallel loop by a nest.

    `bounds` are all the lower ones, then the upper ones, then the steps.
    """
    b, body = Builder.before(op), _body(op, op)
    count = len(body.arguments)
    expect_indices(op, "bounds", bounds, 3 * count)
    op.require(len((end := body.terminator).operands) == len(inits), _MISFIT)

    def spliced(block: Block, *arguments: Value) -> Sequence[Value]:
        op.require(len(block.arguments) == len(arguments), _MISFIT)
        for old, new in zip(block.arguments, arguments, strict=True):
            new.name = new.name or old.name
            old.replace_uses(new)
        for inner in list(block)[:-1]:
            b.insert(inner.detach())
        return block.terminator.operands

    def nest(indices: list[Value], totals: Sequence[Value]) -> Sequence[Value]:
        if len(indices) < count:
            lower, upper, step = bounds[len(indices) :: count]
            loop = b.for_(lower, upper, lambda at, own: nest([*indices, at], own), totals, step)
            return loop.results
        pairs = enumerate(zip(totals, spliced(body, *indices), strict=True))
        return [total for at, pair in pairs for total in spliced(_body(op, end, at), *pair)]

    op.replace_with(nest([], inits))
