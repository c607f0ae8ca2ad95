"""Which function calls which."""

from __future__ import annotations

from loopwright.analysis.orders import components
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Call, Function


class CallGraph:
    """One node for each function, and one edge for each call whose callee is known.

    `components` lists the groups of mutually recursive functions, callees before callers.
    """

    def __init__(self, module: ModuleOp) -> None:
        self.functions: list[Function] = []
        self.calls_in: dict[Function, list[Call]] = {}
        self.calls_to: dict[Function, list[Call]] = {}
        self._ends: dict[Call, tuple[Function, Function]] = {}
        scopes = [module]
        for scope in scopes:
            scopes.extend(op for op in scope.body if isinstance(op, ModuleOp))
            self._add_scope(scope.functions())
        self.components = components(self.functions, self.callees, self.callers)
        self._recursive = {
            function
            for members in self.components
            for function in members
            if len(members) > 1 or function in self.callees(function)
        }

    def _add_scope(self, symbols: dict[str, Function]) -> None:
        for function in symbols.values():
            self.functions.append(function)
            self.calls_in[function], self.calls_to[function] = [], []
        for caller in symbols.values():
            for op in caller.walk():
                if isinstance(op, Call) and (callee := symbols.get(op.callee or "")):
                    self._ends[op] = (caller, callee)
                    self.calls_in[caller].append(op)
                    self.calls_to[callee].append(op)

    @property
    def order(self) -> list[Function]:
        """Every function, callees before callers except within a recursion."""
        return [function for members in self.components for function in members]

    def edges(self) -> list[tuple[Function, Function]]:
        """(caller, callee) for each call."""
        return list(self._ends.values())

    def callee(self, call: Call) -> Function | None:
        """The function called, which may be external; `None` for an indirect call."""
        return self._ends[call][1] if call in self._ends else None

    def callees(self, function: Function) -> list[Function]:
        return [self._ends[call][1] for call in self.calls_in[function]]

    def callers(self, function: Function) -> list[Function]:
        return [self._ends[call][0] for call in self.calls_to[function]]

    def is_recursive(self, function: Function) -> bool:
        return function in self._recursive
