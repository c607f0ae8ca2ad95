"""Gives the C library's own `**`, `%`, `exp`, `log`, `sin` and `cos`, but seldom calls it.

Each result is one of two neighbouring floats, and mostly the two are the same (see `brackets`).
Where they differ, the sum or the comparison that uses the result often comes out the same for
both. Only what is still in doubt after that goes to the library.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from loopwright.analysis.context import PassContext
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Loop
from loopwright.ir.types import FloatType, VectorType, element_of
from loopwright.transforms.loops.hoisting import describe
from loopwright.transforms.math.exact_floats import Real
from loopwright.transforms.math.library_results.brackets import (
    Bracket,
    bracket,
    exponent_of,
    has_bracket,
    library_name,
    multiplied_out,
)
from loopwright.transforms.rewriting import any_lane

#: What may hide a difference in the last bit, and what may lie on the way there.
_ABSORBING = ("arith.addf", "arith.subf", "arith.cmpf", "arith.truncf")
_PASSING = ("arith.mulf", "arith.negf", "arith.extf")
#: How many operations beyond a result are computed for both of its values.
_MOST_STEPS = 5
#: How many results, in the order of the code, may be looked at together.
_MOST_CALLS = 8


def expand_powers(module: ModuleOp, context: PassContext) -> None:
    powers = [op for op in module.walk() if exponent_of(op) is not None]
    for op in powers:
        exponent = exponent_of(op) or 0.0
        if context.options.fastmath and exponent > 0 and exponent.is_integer():
            op.replace_with([multiplied_out(op, int(exponent))])
        elif op.is_inside(Loop) and exponent > 0 and exponent.is_integer():
            context.declined(
                op.location,
                f"{describe(op)} rounds as the C library's `pow` does, which takes longer",
                advice="multiply the number by itself; the last bit then differs in rare cases",
            )
    _expand_all(op for op in powers if op.parent and has_bracket(op, context.target))


def expand_functions(module: ModuleOp, context: PassContext) -> None:
    """Expand the functions of vectors, and remainders. On other scalars, libm is as quick."""
    ops = (op for op in module.walk() if has_bracket(op, context.target) and not exponent_of(op))
    _expand_all(
        op for op in ops if op.name == "arith.remf" or isinstance(op.result.type, VectorType)
    )


def _expand_all(calls: Iterable[Operation]) -> None:
    pending = list(calls)
    while pending:
        root = _chain(pending[0])[-1]
        chains = [chain for chain in map(_chain, pending[:_MOST_CALLS]) if root in chain]
        tree = {op for chain in chains for op in chain[: chain.index(root) + 1]}
        own = [chain[0] for chain in chains]
        _expand(own, [op for op in root.block if op in tree and op not in own], root)
        pending = [call for call in pending if call not in tree]


def _chain(call: Operation) -> list[Operation]:
    """The call, and what alone uses its result, up to the last operation that may absorb it."""
    chain = [call]
    while len(chain) <= _MOST_STEPS and len(uses := chain[-1].result.uses()) == 1:
        user = uses[0][0]
        if user.block is not call.block or user.name not in (*_ABSORBING, *_PASSING):
            break
        chain.append(user)
    while len(chain) > 1 and chain[-1].name not in _ABSORBING:
        chain.pop()
    return chain


def _expand(calls: list[Operation], steps: list[Operation], root: Operation) -> None:
    """Replace `calls`, and the `steps` from them to `root`, by brackets and a rare library call.

    With one call in doubt, the root has one of two values. With more, the library is called.

    But a plain sum rises with each term, so it lies between those of the lesser and the greater.
    """
    b = Builder.before(root)
    brackets = {call: bracket(b, call) for call in calls}

    def through(result_of: Callable[[Operation], Value]) -> Value:
        values = {call.result: result_of(call) for call in calls}
        for step in steps:
            b.insert(step.clone(values))
        return values[root.result]

    one = through(lambda call: brackets[call].one.value)
    reasons = [each.unusual for each in brackets.values()]
    if len(calls) > 1 and all(step.name == "arith.addf" for step in steps):
        least, most = (through(partial(_end, brackets, side)) for side in ("olt", "ogt"))
        reasons.append(b.compare("une", least, most))
    else:
        reasons.append(_differ(b, one, through(lambda call: brackets[call].other.value)))
        seen = None
        for each in (_is_ambiguous(own) for own in brackets.values() if len(calls) > 1):
            reasons += [b.all_of([seen, each])] if seen else []
            seen = b.any_of([seen, each]) if seen else each
    doubtful = b.any_of(reasons)

    def from_library(call: Operation) -> Value:
        own = brackets[call]
        wanted = b.all_of([doubtful, b.any_of([_is_ambiguous(own), own.unusual])])
        name = library_name(call)
        exact = b.value("lw.libm", (*call.operands, wanted), call.result.type, {"function": name})
        return b.select(wanted, exact, own.one.value)

    needed = any_lane(b, doubtful)
    choice = b.if_(needed, lambda: [through(from_library)], lambda: [one])
    choice.attributes |= {scf.UNLIKELY: UNIT, scf.MEANING: "the last bit is in doubt"}
    choice.result.name = root.result.name
    root.result.replace_uses(choice.result)
    for op in (*reversed(steps), *calls):
        op.erase()


def _end(brackets: dict[Operation, Bracket], side: str, call: Operation) -> Value:
    """The lesser (`olt`) or the greater (`ogt`) float of a call's bracket."""
    one, other, _ = brackets[call]
    return other.unless(one.compare(side, other), one).value


def _is_ambiguous(own: Bracket) -> Value:
    """Whether the bracket holds two different floats."""
    return own.one.compare("one", own.other)


def _differ(b: Builder, one: Value, other: Value) -> Value:
    if isinstance(element_of(one.type), FloatType):
        one, other = (Real(b, each).bits() for each in (one, other))
    return b.compare("ne", one, other)
