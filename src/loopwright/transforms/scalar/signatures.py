"""Takes from a helper that stays a call the arguments and results that nothing needs.

    def search(depth, log):                       def search(depth):
        ...                                           ...
        return best, spread(scores)        ->         return best
    best, _ = search(9, log)                      best = search(9)

`fold` has already carried constant arguments into the helper, which leaves those unused too.
"""

from __future__ import annotations

from loopwright.analysis.call_graph import CallGraph
from loopwright.analysis.context import PassContext
from loopwright.analysis.dataflow.linkage import returns_of
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.dialects import func, lw
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Call
from loopwright.ir.types import FunctionType
from loopwright.transforms.scalar.dce import Needed, eliminate_dead_code


def prune_signatures(module: ModuleOp, context: PassContext) -> None:
    if not context.analysis(CallGraph).edges():
        return
    needed = _NeededAcrossCalls(module).run()
    changes = [_prune(function, needed, context) for function in needed.closed]
    if any(changes):
        eliminate_dead_code(module, context)


class _NeededAcrossCalls(Needed):
    """Liveness flows through the functions that are `closed`: those whose signatures may change."""

    def __init__(self, module: ModuleOp) -> None:
        super().__init__(module, interprocedural=True)
        self.closed = {
            function: calls
            for function, calls in self.linkage.call_sites.items()
            if isinstance(function, func.FuncOp) and not self.linkage.has_unknown_callers(function)
            if calls and all(isinstance(call, func.CallOp) for call in calls)
            if all(
                {"arg_attrs", "res_attrs"}.isdisjoint(op.attributes) for op in (function, *calls)
            )
        }

    def start(self) -> None:
        super().start()
        for function in self.linkage.call_sites.keys() - self.closed.keys():
            for value in (v for end in returns_of(function) for v in end.operands):
                self.update(value, True)

    def visit_call(self, call: Call) -> None:
        if self.linkage.callees.get(call) in self.closed:
            super().visit_call(call)
        else:
            self.external_call(call)


def _prune(function: func.FuncOp, needed: _NeededAcrossCalls, context: PassContext) -> bool:
    calls, type_ = needed.closed[function], function.type
    parameters = [each.index for each in function.parameters if not needed[each]]
    results = [
        at for at in range(len(type_.results)) if not any(needed[c.results[at]] for c in calls)
    ]
    for call in calls:
        call.erase_operands(parameters)
        _undefine(Builder.before(call), [call.results[at] for at in results])
        call.erase_results(results)
    for end in returns_of(function):
        end.erase_operands(results)
    entry = function.entry
    _undefine(Builder(entry, entry.first), [function.parameters[at] for at in parameters])
    entry.erase_arguments(parameters)
    kept = tuple(each for at, each in enumerate(type_.results) if at not in results)
    function.type = FunctionType(tuple(each.type for each in function.parameters), kept)
    if (parameters or results) and lw.LIBRARY not in function.attributes:
        name = calls[0].location.text or function.symbol
        what = " and ".join(["takes"] * bool(parameters) + ["computes"] * bool(results))
        context.applied(calls[0].location, f"`{name}` now {what} only what is needed")
    return bool(parameters or results)


def _undefine(b: Builder, values: list[Value]) -> None:
    """Replace values that only dead code reads by undefined ones."""
    for value in values:
        value.replace_uses(b.value("lw.undefined", (), value.type))
