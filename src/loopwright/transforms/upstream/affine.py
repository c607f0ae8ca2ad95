"""Rewrites the affine dialect in `scf`, `arith` and `memref`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Sequence
from functools import partial, reduce

from loopwright.analysis.context import PassContext
from loopwright.analysis.reductions import identity
from loopwright.ir.affine_maps import AffineMap, Expression, Input
from loopwright.ir.attributes import DenseArray, Opaque
from loopwright.ir.builder import Builder
from loopwright.ir.constraints import expect_attribute, expect_block, expect_indices
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.dialects import affine, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.types import I32

#: Where a reduction's name is not that of the `arith` operation.
_COMBINING = {"maxs": "maxsi", "maxu": "maxui", "mins": "minsi", "minu": "minui"}


def lower_affine(module: ModuleOp, context: PassContext) -> None:
    for op in module.walk_post_order():
        if rule := _RULES.get(op.name):
            results = rule(Builder.before(op), op)
            for new, old in zip(results, op.results, strict=True):
                new.name = new.name or old.name
            op.replace_with(results)


def _results(b: Builder, applied: affine.Applied) -> list[Value]:
    map_, operands = applied
    inputs = dict(zip(map_.inputs, operands, strict=True))

    def value(expression: Expression) -> Value:
        if isinstance(expression, int):
            return b.constant(expression)
        if isinstance(expression, Input):
            return inputs[expression]
        left, right = value(expression.left), value(expression.right)
        match expression.operator:
            case "floordiv":
                return b.binary("floordivsi", left, right)
            case "ceildiv":
                return b.sub(0, b.binary("floordivsi", b.sub(0, left), right))
            case "mod":
                return b.sub(left, b.mul(b.binary("floordivsi", left, right), right))
        return {"+": b.add, "-": b.sub, "*": b.mul}[expression.operator](left, right)

    return [value(each) for each in map_.results]


def _extreme(b: Builder, kind: str, values: Sequence[Value]) -> Value:
    return reduce(partial(b.binary, kind), values)


def _instead(
    b: Builder, op: Operation, kind: type[Operation], operands: Sequence[Value]
) -> list[Value]:
    """A `kind` of operation, which takes over the regions and the user's attributes of `op`."""
    regions = [Region(region.blocks) for region in op.regions]
    op.regions = []
    for end in (block.terminator for region in regions for block in region.blocks):
        Builder.before(end).yield_(end.operands)
        end.erase()
    kept = {name: each for name, each in op.attributes.items() if name not in op.INHERENT}
    return b.insert(kind(operands, [v.type for v in op.results], kept, regions=regions)).results


def _for(b: Builder, op: affine.ForOp) -> list[Value]:
    lower = _extreme(b, "maxsi", _results(b, op.lower))
    upper = _extreme(b, "minsi", _results(b, op.upper))
    return _instead(b, op, scf.ForOp, (lower, upper, b.constant(op.step), *op.inits))


def _if(b: Builder, op: affine.IfOp) -> list[Value]:
    sides = zip(
        _results(b, (op.condition.sides, op.operands)), op.condition.equalities, strict=True
    )
    tests = [b.compare("eq" if is_equal else "sge", side, 0) for side, is_equal in sides]
    return _instead(b, op, scf.IfOp, [b.all_of(tests)])


def _map(b: Builder, op: affine.MapOp) -> list[Value]:
    return [_extreme(b, "minsi" if op.name == "affine.min" else "maxsi", _results(b, op.applied))]


def _access(b: Builder, op: affine.AccessOp) -> list[Value]:
    operands = (*op.operands[: 1 + op.is_store], *_results(b, op.applied))
    return _instead(b, op, memref.StoreOp if op.is_store else memref.LoadOp, operands)


def _unmodelled_access(b: Builder, op: Operation, *, name: str, ahead: int) -> list[Value]:
    """Lower an access that has no class here, so is only read in the generic form.

    `ahead` operands come before those of its map.
    """
    map_ = expect_attribute(op, "map", AffineMap)
    expect_indices(op, "operands of its map", op.operands[ahead:], len(map_.inputs))
    operands = (*op.operands[:ahead], *_results(b, (map_, op.operands[ahead:])))
    kept = {key: each for key, each in op.attributes.items() if key != "map"}
    return b.insert(Operation(operands, [v.type for v in op.results], kept, name=name)).results


def _bounds(
    b: Builder, op: Operation, side: str, operands: Sequence[Value], count: int
) -> list[Value]:
    """The lower or upper bounds of the `count` loops of an `affine.parallel`.

    Each comes from one group of a map's results.
    """
    map_ = expect_attribute(op, f"{side}BoundsMap", AffineMap)
    expect_indices(op, "operands of its map", operands, len(map_.inputs))
    text = expect_attribute(op, f"{side}BoundsGroups", Opaque).text
    sizes = [int(digits) for digits in re.findall("[0-9]{1,9}", text)]
    sizes *= count if len(sizes) == 1 else 1
    fits = len(sizes) == count and all(sizes) and sum(sizes) == len(map_.results)
    op.require(fits, "needs one group of bounds for each variable")
    values, kind = iter(_results(b, (map_, operands))), "maxsi" if side == "lower" else "minsi"
    return [_extreme(b, kind, list(itertools.islice(values, size))) for size in sizes]


def _parallel(b: Builder, op: Operation) -> list[Value]:
    op.require(len(op.regions) == 1, "needs one region")
    body = expect_block(op, op.regions[0], affine.YieldOp)
    count, end = len(body.arguments), body.terminator
    steps, numbers = (
        [each for each in expect_attribute(op, name, tuple) if isinstance(each, int)]
        for name in ("steps", "reductions")
    )
    kinds = [name for n in numbers for name in memref.COMBINERS[n:][:1] if name != "assign"]
    op.require(len(steps) == count, "needs a step for each variable")
    op.require(len(kinds) == len(op.results) == len(end.operands), "has an unknown reduction")
    kinds = [_COMBINING.get(kind, kind) for kind in kinds]
    split = len(expect_attribute(op, "lowerBoundsMap", AffineMap).inputs)
    operands = (
        *_bounds(b, op, "lower", op.operands[:split], count),
        *_bounds(b, op, "upper", op.operands[split:], count),
        *map(b.constant, steps),
        *(_start(b, kind, each) for kind, each in zip(kinds, op.results, strict=True)),
    )
    combiners = [_combiner(*pair) for pair in zip(kinds, op.results, strict=True)]
    Builder.before(end).insert(Operation(end.operands, regions=combiners, name="scf.reduce"))
    end.erase()
    op.regions = []
    sizes = {"operandSegmentSizes": DenseArray(I32, (count, count, count, len(kinds)))}
    types = [each.type for each in op.results]
    loop = Operation(operands, types, sizes, regions=[Region([body])], name="scf.parallel")
    return b.insert(loop).results


def _start(b: Builder, kind: str, total: Value) -> Value:
    """The initial value of a reduction. MLIR's sums start from a positive zero."""
    number = {"addf": 0.0, "minnumf": float("nan"), "maxnumf": float("nan")}.get(kind)
    return identity(b, kind, total.type) if number is None else b.constant(number, total.type)


def _combiner(kind: str, total: Value) -> Region:
    b = Builder(Block([total.type] * 2))
    b.insert(Operation([b.binary(kind, *b.block.arguments)], name="scf.reduce.return"))
    return Region([b.block])


_RULES: dict[str, Callable[..., list[Value]]] = {
    "affine.for": _for,
    "affine.if": _if,
    "affine.parallel": _parallel,
    **dict.fromkeys(("affine.apply", "affine.min", "affine.max"), _map),
    **dict.fromkeys(("affine.load", "affine.store"), _access),
    "affine.vector_load": partial(_unmodelled_access, name="vector.load", ahead=1),
    "affine.vector_store": partial(_unmodelled_access, name="vector.store", ahead=2),
    "affine.prefetch": partial(_unmodelled_access, name="memref.prefetch", ahead=1),
}
