"""Puts a rough test ahead of a cut-off whose exact squares only matter inside it.

r2 = dx**2 + dy**2              if not dx * dx + dy * dy > limit + a little:
if r2 < limit: use(r2)              r2 = dx**2 + dy**2
                                    if r2 < limit: use(r2)
"""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.analysis.orders import post_order
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.patterns import operands_of
from loopwright.ir.types import F64
from loopwright.transforms.math.exact_floats import Real
from loopwright.transforms.math.library_results.brackets import exponent_of
from loopwright.transforms.rewriting import redirect

#: Far more than the two ways can differ by, as a share, and near zero.
_MARGIN, _TINY = 2.0**-40, 1e-300
_MOST_STEPS = 16


def screen_cutoffs(module: ModuleOp, context: PassContext) -> None:
    for branch in [op for op in module.walk() if isinstance(op, scf.IfOp)]:
        test, other = branch.condition.op, branch.else_block
        if not isinstance(test, arith.CompareOp) or test.predicate not in ("olt", "ole"):
            continue
        beyond = other.without_terminator() if other else []
        if test.operands[0].type != F64 or not all(op.name == "arith.xori" for op in beyond):
            continue
        steps = _steps(test.operands[0], branch)
        own = {*steps, test, branch, *branch.then_block.walk()}
        is_alone = all(own.issuperset(op.result.users) for op in (*steps, test))
        is_fixed = test.operands[1].op not in steps and test.block is branch.block
        is_nested = any(exponent_of(op) and op.operands[0].op in steps for op in steps)
        if 0 < len(steps) <= _MOST_STEPS and is_alone and is_fixed and not is_nested:
            context.applied(test.location, "the squares are exact only near the cut-off and inside")
            _screen(branch, test, steps)


def _steps(value: Value, branch: Operation) -> list[Operation]:
    """The squares, their sums and a last root that make `value`; none if it is anything else."""

    def terms(each: Value) -> tuple[Value, ...]:
        root = operands_of(each, "math.sqrt") if each is value else ()
        return (root or operands_of(each, "arith.addf")) if each.block is branch.block else ()

    values = post_order([value], terms)
    ops = [each.op for each in values if each.op and each.block is branch.block]
    steps = [op for op in ops if exponent_of(op) == 2 or terms(op.results[0])]
    return steps if len(steps) == len(values) else []


def _screen(branch: scf.IfOp, test: Operation, steps: list[Operation]) -> None:
    b, rough = Builder.before(branch), dict[Value, Value]()
    limit, has_root = Real(b, test.operands[1]), steps[-1].name == "math.sqrt"
    for op in steps[:-1] if has_root else steps:
        if exponent_of(op):
            rough[op.result] = b.binary("mulf", op.operands[0], op.operands[0])
        else:
            b.insert(op.clone(rough))
    limit = (limit * limit if has_root else limit) * (1 + _MARGIN) + _TINY
    is_far = b.compare("ogt", rough[steps[-1 - has_root].result], limit.value)
    beyond = branch.else_block.terminator.operands if branch.else_block else ()
    for flag in branch.else_block.without_terminator() if branch.else_block else ():
        flag.move_before(branch)
    uses = [result.uses() for result in branch.results]

    def exactly() -> list[Value]:
        for op in [each for each in branch.block if each in (*steps, test, branch)]:
            b.insert(op.detach())
        return branch.results

    b.anchor = branch.next
    for new, places in zip(b.if_(is_far, lambda: beyond, exactly).results, uses, strict=True):
        redirect(places, new)
