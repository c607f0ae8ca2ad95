"""Automatic differentiation of the cleaned IR, so that derivatives are optimised like other code.

Requests are answered from the innermost out, and the result of each is ordinary code to the next.
"""

from __future__ import annotations

from collections.abc import Callable

from loopwright.analysis.context import PassContext
from loopwright.analysis.effects import EffectAnalysis
from loopwright.analysis.orders import post_order
from loopwright.autodiff.library import Library
from loopwright.autodiff.requests import Derivation
from loopwright.autodiff.structure import cast_array, clear, clear_at_once, is_accessed, refuse
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import derivatives, func, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.dialects.derivatives import JvpOp, PullbackOp, RecordOp, RepeatableOp, RequestOp
from loopwright.ir.interfaces import Access, Call
from loopwright.ir.types import array_type
from loopwright.transforms.memory.mem2reg import promote_to_registers
from loopwright.transforms.memory.small_arrays import replace_by_scalars, small_shape


def answer_requests(context: PassContext, clean_up: Callable[[], None]) -> None:
    module, library = context.module, Library(context)
    while requests := [op for op in module.walk() if isinstance(op, RequestOp)]:
        replace_by_scalars(module, context)
        ready = [op for op in requests if op.parent and not _has_requests(_family(module, op))]
        if not ready:
            refuse(requests[0], "A function cannot use its own derivative", "write the steps out")
        questions = [op for op in ready if isinstance(op, RepeatableOp)]
        for each in questions:
            each.replace_with([Builder.before(each).boolean(_is_repeatable(module, each))])
        for op in () if questions else ready:
            if op.parent:
                (_push_forward if isinstance(op, JvpOp) else _record)(op, library)
        _lower(module, is_last=not _has_requests([module]))
        promote_to_registers(module, context)
        clean_up()


def _family(module: ModuleOp, request: RequestOp) -> list[func.FuncOp]:
    """The request's function, followed by all that it calls."""
    functions = {k: v for k, v in module.functions().items() if isinstance(v, func.FuncOp)}

    def callees(function: func.FuncOp) -> list[func.FuncOp]:
        return [functions[str(op.callee)] for op in function.walk() if isinstance(op, Call)]

    return post_order([functions[request.function]], callees)[::-1]


def _has_requests(ops: list[func.FuncOp] | list[ModuleOp]) -> bool:
    return any(isinstance(inner, RequestOp | PullbackOp) for op in ops for inner in op.walk())


def _is_repeatable(module: ModuleOp, request: RequestOp, may_change_inputs: bool = True) -> bool:
    summary = EffectAnalysis(module).of_function(module.functions()[request.function])
    allowed = range(request.number("inputs") * may_change_inputs)
    return not summary.unknown and summary.writes <= set(allowed)


def _with_plain_values(request: RequestOp, library: Library, results: list[Value]) -> list[Value]:
    """`results`, with the function's own values from a plain call if its sums may be reordered.

    The order of NumPy's sums depends on the code around them.

    So that the value is `jit`'s to the last bit, it comes from a call of the function as it was.
    """
    module = library.context.module
    family = _family(module, request)
    count = len(family[0].type.results)
    is_open = library.context.options.fastmath or any(
        scf.PAIRWISE in op.attributes for function in family for op in function.walk()
    )
    users = (user for each in request.results[:count] for user in each.users)
    is_used = not all(isinstance(user, memref.DimOp) for user in users)
    if not (is_open and is_used and _is_repeatable(module, request, may_change_inputs=False)):
        return results
    plain = Builder.before(request).call(family[0], request.arguments)
    assert plain[0].op is not None
    plain[0].op.attributes["no_inline"] = UNIT
    return [*plain, *results[count:]]


def _push_forward(request: RequestOp, library: Library) -> None:
    directions = [each.type for each in request.operands[len(request.arguments) :]]
    family = _family(library.context.module, request)
    function = Derivation(request, family, library).forward_mode(directions)
    results = Builder.before(request).call(function, request.operands)
    request.replace_with(_with_plain_values(request, library, results))


def _record(request: RequestOp, library: Library) -> None:
    """Answer a reverse-mode request, and all others that make or use its kind of tape.

    The cotangents may have any layout.
    """
    module, kind = library.context.module, request.attributes["tape"]
    ops = [
        op
        for op in module.walk()
        if isinstance(op, RecordOp | PullbackOp) and op.attributes["tape"] == kind
    ]
    pulls = [op for op in ops if isinstance(op, PullbackOp)]
    seeds = [each.type for each in request.results[: request.number("outputs")]]
    for at, type_ in enumerate(seeds):
        given = {op.operands[1 + at].type for op in pulls} or {type_}
        seeds[at] = given.pop() if len(given) == 1 else array_type(type_.rank, type_.element, None)  # type: ignore[attr-defined]
    tapes = [op.results[-1] for op in ops if isinstance(op, RecordOp)]
    is_swept_once = all([user.block for user in tape.users] == [tape.block] for tape in tapes)
    is_swept_once &= all(isinstance(user, PullbackOp) for tape in tapes for user in tape.users)
    derivation = Derivation(request, _family(module, request), library)
    forward, reverse = derivation.reverse_mode(seeds, is_swept_once)
    for op in ops:
        b = Builder.before(op)
        if isinstance(op, RecordOp):
            op.replace_with(_with_plain_values(op, library, b.call(forward, op.operands)))
        else:
            pairs = zip(op.operands, reverse.type.inputs, strict=True)
            operands = [cast_array(b, value, type_) for value, type_ in pairs]
            op.replace_with(b.call(reverse, operands))


def _lower(module: ModuleOp, is_last: bool) -> None:
    """Expand the helper operations. Those that a later derivative must see wait for the last."""
    for op in list(module.walk()):
        if op.attributes.pop(derivatives.ZEROED, None) and is_accessed(op.result):
            is_temporary = all(isinstance(user, Access) for user in op.result.users)
            fill = clear if is_temporary or small_shape(op.result) else clear_at_once
            fill(Builder.after(op), op.result)
        elif isinstance(op, derivatives.AccumulateOp):
            b = Builder.before(op)
            total = b.binary("addf", b.load(op.array, op.indices), op.operands[0])
            b.store(total, op.array, op.indices)
            op.erase()
        elif is_last and isinstance(op, derivatives.DerivedOp):
            op.replace_with(op.operands[:1])
        elif is_last and isinstance(op, derivatives.ScaleOp):
            op.replace_with([_product(op)])


def _product(op: Operation) -> Value:
    """Expand `lw.scale`: a product in which a zero change wins over an infinity or a NaN."""
    b = Builder.before(op)
    factors = op.operands[: 1 + ("either" in op.attributes)]
    is_zero = b.any_of([b.compare("oeq", factor, 0.0) for factor in factors])
    return b.select(is_zero, 0.0, b.binary("mulf", *op.operands))
