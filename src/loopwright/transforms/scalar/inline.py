"""Replaces calls of helpers by their bodies, so that later passes see whole loop nests.

A helper is inlined if it touches arrays or is small, callees first and within a bound on growth.
A scalar helper with a loop stays a call where its arguments do not change round the caller's
loop: `licm` then runs it once, however often it is written.
"""

from __future__ import annotations

from collections import Counter

from loopwright.analysis.aliases import managed_in
from loopwright.analysis.call_graph import CallGraph
from loopwright.analysis.context import PassContext
from loopwright.analysis.orders import post_order
from loopwright.ir.attributes import Attribute, SymbolRef
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import func, lw
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Function, Loop, Return
from loopwright.transforms.rewriting import loop_around

#: A helper that touches no array is inlined up to this many operations.
SMALL = 400
#: The most operations that copies of helpers may add to a module.
GROWTH_LIMIT = 8_000


def inline_calls(module: ModuleOp, context: PassContext) -> None:
    calls = context.analysis(CallGraph)
    if calls.edges():
        _Inliner(module, calls, context).run()


class _Body:
    """What decides whether a function is inlined."""

    def __init__(self, function: Function) -> None:
        ops = list(function.walk())
        self.size = len(ops)
        self.has_loop = any(isinstance(op, Loop) for op in ops)
        self.uses_stack = any(op.name == "memref.alloca" for op in ops)
        self.touches_arrays = any(managed_in(op.operands) for op in ops)


class _Inliner:
    def __init__(self, module: ModuleOp, calls: CallGraph, context: PassContext) -> None:
        self._calls = calls
        self._context = context
        self._bodies: dict[Function, _Body] = {}
        self._references = Counter(name for op in module.walk() for name in _symbols_in(op))
        self._growth = 0

    def run(self) -> None:
        for caller in self._calls.order:
            for call in self._calls.calls_in[caller]:
                callee = self._calls.callee(call)
                if not (isinstance(call, func.CallOp) and callee):
                    continue
                name = f"`{call.location.text or callee.symbol}`"
                reason = self._obstacle(call, callee)
                if lw.LIBRARY not in callee.attributes:
                    remark = self._context.declined if reason else self._context.applied
                    verdict = f"stays a call: {reason}" if reason else "was inlined"
                    remark(call.location, f"{name} {verdict}")
                if not reason:
                    self._inline(call, callee)

    def _obstacle(self, call: func.CallOp, callee: Function) -> str | None:
        if self._calls.is_recursive(callee):
            return "the function is recursive"
        if len(blocks := callee.regions[0].blocks) != 1 or not isinstance(blocks[0].last, Return):
            return "the function has no structured body"
        if "no_inline" in call.attributes or "no_inline" in callee.attributes:
            return "it is marked so"
        if callee not in self._bodies:
            self._bodies[callee] = _Body(callee)
        body = self._bodies[callee]
        if body.uses_stack and (call.is_inside(Loop) or _is_in_unknown_loop(call)):
            return "each copy of its `alloca` would take more stack in every iteration"
        if not body.touches_arrays and body.size > SMALL and lw.LIBRARY not in callee.attributes:
            return "the function is long and touches no array"
        if not body.touches_arrays and body.has_loop and _is_invariant(call):
            return "its arguments do not change in the loop, so it can run once before that"
        if not self._is_last_use(callee) and self._growth + body.size > GROWTH_LIMIT:
            return "another copy of the function would make the code too long"
        return None

    def _is_last_use(self, callee: Function) -> bool:
        return not callee.is_public and self._references[callee.symbol] == 1

    def _inline(self, call: func.CallOp, callee: Function) -> None:
        source = callee
        if not self._is_last_use(callee):
            source = callee.clone()
            self._growth += self._bodies[callee].size
            self._references.update(name for op in source.walk() for name in _symbols_in(op))
        self._references[callee.symbol] -= 1
        for parameter, argument in zip(source.parameters, call.operands, strict=True):
            parameter.replace_uses(argument)
            if lw.LIBRARY in (argument.block.parent_op or call).attributes and not argument.op:
                argument.name = argument.name or parameter.name
        body = source.regions[0].entry
        for op in body.walk() if lw.LIBRARY in source.attributes else ():
            op.location = call.location if op.location == source.location else op.location
        for op in body.without_terminator():
            if not isinstance(op, lw.VariableOp):
                op.move_before(call)
        for result, value in zip(call.results, body.terminator.operands, strict=True):
            if value.op is not None and value not in call.operands:
                value.name = result.name or value.name
        call.replace_with(body.terminator.operands)
        source.erase()


def _symbols_in(op: Operation) -> list[str]:
    """The symbols to which the attributes of `op` refer."""
    names: list[str] = []
    pending: list[Attribute] = list(op.attributes.values())
    while pending:
        match pending.pop():
            case SymbolRef(name):
                names.append(name)
            case tuple(items):
                pending.extend(items)
            case dict(entries):
                pending.extend(entries.values())
    return names


def _is_in_unknown_loop(call: Operation) -> bool:
    """Any unknown operation may be a loop, and so may the branches between blocks."""
    around = list(call.ancestors())
    has_branches = any(len(region.blocks) > 1 for op in around for region in op.regions)
    return has_branches or any(type(op) is Operation for op in around)


def _is_invariant(call: Operation) -> bool:
    """Whether `call` is in a loop, with arguments that are arithmetic on values from outside."""
    loop = loop_around(call)
    if loop is None:
        return False

    def inputs(value: Value) -> tuple[Value, ...]:
        return value.op.operands if value.op and loop.defines(value) else ()

    def varies(value: Value) -> bool:
        op = value.op
        return loop.defines(value) and (op is None or bool(op.regions or op.effects().reads))

    return not any(map(varies, post_order(call.operands, inputs)))
