"""Runs the iterations of each loop marked `lw.lanes` side by side, one in each lane of a vector.

The iterations are independent, and each keeps its own order of operations, so no bit changes. A
value is *uniform* (the same in all lanes), *linear* (rising by a constant from lane to lane), or a
vector. A branch or a loop whose condition differs between lanes runs under a mask.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from loopwright.analysis.context import PassContext
from loopwright.analysis.reductions import combine, identity, reduction_of
from loopwright.analysis.uniformity import Uniformity
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lw, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.types import IntegerType
from loopwright.runtime.target import Target
from loopwright.transforms.vector.vectorize.values import Lanes
from loopwright.transforms.vector.vectorize.widening import Widener

#: Python's `max` and `min`, which get lanes only where equal terms have the same bits.
_ACROSS_LANES = {"ogt": "maximumf", "olt": "minimumf", "sgt": "maxsi", "slt": "minsi"}
#: The most operations in a loop whose last few iterations get a vector of their own.
_MOST_COPIED = 100
_FEWEST_LANES = 4


def vectorize(module: ModuleOp, context: PassContext) -> None:
    for loop in [op for op in module.walk() if scf.LANES in op.attributes]:
        assert isinstance(loop, scf.ForOp)
        count, shape = loop.attributes.pop(scf.LANES), loop.attributes.pop(scf.LANE_SHAPE, None)
        assert isinstance(count, int)
        kinds = [reduction_of(loop, at, context.options.fastmath) for at in range(len(loop.inits))]
        if all(kinds) and (shape == "scalar rest" or not kinds):
            _replace(loop, count, str(shape), kinds, context.target)


def can_widen(op: Operation) -> bool:
    """Whether the vectoriser can give each lane its own `op`, not counting its regions."""
    types = [value.type for value in (*op.operands, *op.results)]
    if any(isinstance(type_, IntegerType) and type_.width > 64 for type_ in types):
        return False
    if isinstance(op, lw.CheckedOp):
        return op.unchecked != "arith.muli" or (arith.integer_of(op.operands[1]) or 0) > 0
    structure = scf.IfOp | scf.ForOp | scf.WhileOp | scf.YieldOp | scf.ConditionOp
    simple = arith.Elementwise | arith.ConstantOp | lw.UndefinedOp | lw.CheckOp | lw.AbandonOp
    on_arrays = memref.LoadOp | memref.StoreOp | memref.DimOp | lw.WritableOp
    return isinstance(op, structure | simple | on_arrays)


def _replace(loop: scf.ForOp, count: int, shape: str, kinds: list[str], target: Target) -> None:
    """Vectorise one loop, with `count` lanes.

    `kinds` are the reductions of the carried values, whose order is free.
    """
    b, uniformity = Builder.before(loop), Uniformity(loop)

    def group(
        first: Value, carried: Sequence[Value] = (), masked: bool = False, lanes: int = count
    ) -> list[Value]:
        widener = Widener(b, uniformity, lanes, target)
        widener.bind(loop.body.arguments, [first, *carried])
        if masked:
            left = widener.splat(b.sub(loop.upper, first))
            widener.present = b.compare("slt", b.value("lw.iota", (), left.type), left)
        widener.block(loop.body, widener.present)
        return [widener.vector(value) for value in loop.yielded]

    if shape == "whole":
        group(loop.lower)
    elif shape == "part":
        b.if_(b.compare("slt", loop.lower, loop.upper), lambda: group(loop.lower, masked=True))
    else:
        span = b.binary("maxsi", b.sub(loop.upper, loop.lower), 0)
        end = b.add(loop.lower, b.binary("andi", span, -count))
        splat = Lanes(b, uniformity, count).splat
        starts = [splat(identity(b, k, v.type)) for k, v in zip(kinds, loop.inits, strict=True)]
        main = b.for_(loop.lower, end, group, starts, step=count)
        main.attributes[scf.PLAIN] = loop.attributes[scf.PLAIN] = UNIT
        if shape == "scalar rest":
            if _can_repeat(loop):
                # Unless the rest is very short, one more group takes it, and overlaps the last.
                is_long = b.compare("sgt", b.sub(loop.upper, end), count // 4)
                pays = b.all_of([b.compare("sgt", span, count), is_long])
                b.if_(pays, lambda: group(b.sub(loop.upper, count)))
                end = b.select(pays, loop.upper, end)
            if (few := max(count // 4, _FEWEST_LANES)) < count and _may_be_a_short_row(loop):
                left = b.binary("maxsi", b.sub(loop.upper, end), 0)
                start, end = end, b.add(end, b.binary("andi", left, -few))
                narrow = b.for_(start, end, partial(group, lanes=few), step=few)
                narrow.attributes[scf.PLAIN] = UNIT
            parts = zip(kinds, loop.inits, main.results, strict=True)
            loop.set_operands((end, loop.upper, loop.step, *(_total(b, *part) for part in parts)))
            return
        b.if_(b.compare("slt", end, loop.upper), lambda: group(end, masked=True))
    loop.erase()


def _is_worth_copying(loop: scf.ForOp) -> bool:
    return not loop.inits and sum(1 for _ in loop.walk()) <= _MOST_COPIED


def _may_be_a_short_row(loop: scf.ForOp) -> bool:
    """Whether narrower vectors should take what is left, which may be all of it."""
    outer = (op for op in loop.ancestors() if isinstance(op, scf.ForOp))
    return _is_worth_copying(loop) and any(scf.THREADS not in op.attributes for op in outer)


def _can_repeat(loop: scf.ForOp) -> bool:
    """Whether the loop is short enough to copy, and reads nothing that it writes."""
    ops = list(loop.walk())
    read, written = (
        {op.attributes.get(lw.ALIAS_CLASS) for op in ops if isinstance(op, kind)}
        for kind in (memref.LoadOp, memref.StoreOp)
    )
    is_apart = None not in read | written and read.isdisjoint(written)
    return is_apart and _is_worth_copying(loop)


def _total(b: Builder, kind: str, start: Value, parts: Value) -> Value:
    attributes = {"kind": _ACROSS_LANES.get(kind, kind)}
    return combine(b, kind, start, b.value("lw.reduce_lanes", [parts], start.type, attributes))
