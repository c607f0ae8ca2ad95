"""Rewrites what the passes emit in MLIR's own dialects.

It is for modules that had no `lw` operation before. Nothing in those raises an error, so no
attempt is ever worth abandoning.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from loopwright.analysis.context import PassContext
from loopwright.ir.attributes import DenseArray
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Region, Value
from loopwright.ir.dialects import lw, memref, scf, tasks
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Access
from loopwright.ir.types import I32, FloatType, IntegerType, element_of
from loopwright.runtime.processors import default_thread_count
from loopwright.transforms.upstream import arrays, vectors


def export(module: ModuleOp, context: PassContext) -> None:
    for op in module.walk_post_order():
        if isinstance(op, tasks.AwaitTurnOp):
            for loop in op.ancestors():
                loop.attributes.pop(scf.THREADS, None)
    for op in module.walk_post_order():
        if isinstance(op, scf.ForOp) and scf.THREADS in op.attributes:
            _in_parallel(op)
        elif rule := _RULES.get(op.name):
            op.replace_with(rule(Builder.before(op), op))
    for op in module.walk():
        op.attributes = {k: v for k, v in op.attributes.items() if not k.startswith("lw.")}


def hoist_allocas(module: ModuleOp, context: PassContext) -> None:
    """Move `alloca`s out of loops.

    Once lowered, each run of an `alloca` takes more stack. A task uses the heap instead.
    """
    for op in [op for op in module.walk() if op.name == "memref.alloca"]:
        _out_of_loops(op)


def _out_of_loops(op: Operation) -> None:
    if op.operands or not all(isinstance(user, Access) for user in op.result.users):
        return
    outer = op
    while isinstance(parent := outer.parent_op, scf.ForOp | scf.IfOp | scf.WhileOp | lw.AttemptOp):
        if scf.THREADS in parent.attributes:
            b = Builder(outer.block, outer.block.first, op.location)
            op.replace_with([arrays.until_block_ends(b, [], memref.type_of(op.result))])
            return
        outer = parent
    if outer is not op:
        op.move_before(outer)


def _in_parallel(loop: scf.ForOp) -> None:
    body, loop.regions = loop.body, []
    body.terminator.erase()
    body.insert(Operation(name="scf.reduce"))
    sizes = {"operandSegmentSizes": DenseArray(I32, (1, 1, 1, 0))}
    parallel = Operation(loop.operands, (), sizes, regions=[Region([body])], name="scf.parallel")
    Builder.before(loop).insert(parallel)
    loop.erase()


def _attempt(b: Builder, op: lw.AttemptOp) -> list[Value]:
    for inner in op.body.without_terminator():
        b.insert(inner.detach())
    return []


def _undefined(b: Builder, op: Operation) -> list[Value]:
    type_ = op.result.type
    if not isinstance(element := element_of(type_), IntegerType | FloatType):
        return [b.value("ub.poison", (), type_)]
    zero = b.constant(0, element)
    return [zero if element is type_ else b.value("vector.broadcast", [zero], type_)]


def _range_length(b: Builder, op: Operation) -> list[Value]:
    """The trip count of a loop.

    Only the bounds of a loop come here, whose step is positive.
    """
    start, stop, step = op.operands
    return [b.binary("ceildivui", b.sub(b.binary("maxsi", start, stop), start), step)]


_RULES: dict[str, Callable[..., Sequence[Value]]] = {
    **dict.fromkeys(("lw.scope", "lw.guard_failed", "lw.abandon_if"), lambda *_: ()),
    "lw.await_turn": lambda *_: (),
    "lw.attempt": _attempt,
    "lw.range_length": _range_length,
    "lw.undefined": _undefined,
    "lw.thread_count": lambda b, _: [b.constant(default_thread_count())],
    **arrays.RULES,
    **vectors.RULES,
}
