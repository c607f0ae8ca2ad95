"""Rewrites a function, with the same results, so that it is easier to differentiate."""

from __future__ import annotations

from functools import partial, reduce

from loopwright.autodiff.structure import undefined
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.dialects import func, lw, memref, scf
from loopwright.polyhedral.conflicts import Conflicts, Forms, loops_around
from loopwright.transforms.rewriting import is_square, redirect


def sink_scratch(function: func.FuncOp) -> None:
    """Make each scratch array in the loop that fills it. Its shadow then ties no iterations."""
    conflicts = Conflicts(Forms())
    for made in [op for op in function.walk() if isinstance(op, lw.EmptyOp)]:
        users = list(made.result.users)
        loads = [op for op in users if isinstance(op, memref.LoadOp)]
        stores = [op for op in users if isinstance(op, memref.StoreOp)]
        if not loads or len(loads) + len(stores) < len(users):
            continue
        around = [
            x
            for x in loops_around(loads[0])
            if isinstance(x, scf.ForOp) and not x.defines(made.result)
        ]
        for loop in reversed([x for x in around if all(x in op.ancestors() for op in loads)]):
            inside = [op for op in stores if loop in op.ancestors()]
            if _is_worth_it(loop, inside) and all(
                conflicts.is_filled_first(op, inside, loop) for op in loads
            ):
                for store in stores:
                    if store not in inside:
                        store.erase()
                assert loop.body.first is not None
                made.move_before(loop.body.first)
                break


def _is_worth_it(loop: scf.ForOp, stores: list[memref.StoreOp]) -> bool:
    """Whether the iterations reuse the same elements, rather than each having its own part."""
    forms, counter = Forms(), loop.induction_variable
    indices = (forms.of(index) for store in stores for index in store.indices)
    return bool(stores) and not any(counter in forms.varying(index, loop) for index in indices)


def counted(loop: scf.WhileOp) -> scf.WhileOp:
    """The same loop with all its work ahead of the test, and a count of its iterations.

    It carries the count first, and then what the next iteration starts with. The count and the old
    results come out first and last.
    """
    b, test, end = Builder.before(loop), loop.before.terminator, loop.after.terminator
    starts = [b.constant(0), *loop.operands]
    body = Block(each.type for each in starts)
    for old, new in zip(loop.before.arguments, body.arguments[1:], strict=True):
        old.replace_uses(new)
        new.name = old.name
    for op in loop.before.without_terminator():
        body.insert(op.detach())
    for old, new in zip(loop.after.arguments, test.operands[1:], strict=True):
        old.replace_uses(new)
    inner = Builder(body, location=loop.location)

    def rest() -> tuple[Value, ...]:
        for op in loop.after.without_terminator():
            inner.insert(op.detach())
        return end.operands

    following = inner.if_(
        test.operands[0], rest, lambda: [undefined(inner, x) for x in end.operands]
    )
    passed = [inner.add(body.arguments[0], 1), *following.results, *test.operands[1:]]
    inner.insert(scf.ConditionOp((test.operands[0], *passed)))
    types = [each.type for each in passed]
    again = Block(types)
    Builder(again, location=loop.location).yield_(again.arguments[: len(starts)])
    made = b.insert(
        scf.WhileOp(starts, types, loop.attributes, regions=[Region([body]), Region([again])])
    )
    loop.replace_with(made.results[len(starts) :])
    return made


def give_own_bounds(loop: scf.ForOp) -> None:
    """Copy the loop's bounds, so that checkpointing can tell what refers to its range."""
    b = Builder.before(loop)
    loop.set_operands((b.add(loop.lower, 0), b.add(loop.upper, 0), *loop.operands[2:]))


def smooth_square(op: Operation) -> None:
    """Differentiate the square of a length as a sum of squares, which has no kink at zero."""
    if not is_square(op) or (length := op.operands[0].op) is None:
        return
    b, uses = Builder.after(op), op.result.uses()
    if length.name == "math.sqrt":
        formula = length.operands[0]
    elif length.name == "math.absf" or length.attributes.get("function") in ("hypot", "hypotf"):
        formula = reduce(
            partial(b.binary, "addf"), [b.binary("mulf", x, x) for x in length.operands]
        )
    else:
        return
    redirect(uses, b.value("lw.derived", (op.result, formula), formula.type))


def is_overlapping_copy(op: Operation) -> bool:
    """Whether it leaves to NumPy an assignment whose two sides have turned out to overlap."""
    branch = op.parent_op
    if not (isinstance(op, lw.CalloutOp) and isinstance(branch, scf.IfOp)) or op.results:
        return False
    test = branch.condition.op
    return test is not None and test.name == "lw.overlap" and op.block is branch.then_block


def forbid_copy(op: Operation) -> None:
    """Replace an overlapping assignment by an error: NumPy may read what it has just written."""
    b = Builder.before(op)
    message = "the two sides of this assignment overlap, so it has no derivative: assign a copy"
    b.check(b.boolean(False), "ValueError", message)
    op.erase()


def add_else(op: Operation) -> None:
    if isinstance(op, scf.IfOp) and not op.else_block:
        Builder(op.regions[1].append(Block()), location=op.location).yield_()
