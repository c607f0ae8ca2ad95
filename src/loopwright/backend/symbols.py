"""The functions of one LLVM module: their symbols and signatures, and how to call them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from loopwright.analysis.aliases import HELD_ARRAYS
from loopwright.analysis.effects import EffectAnalysis
from loopwright.backend.tables import Tables
from loopwright.backend.text import FALSE, THREAD, Lines, Term, listed, term_types, word
from loopwright.ir.core import INTERPRETER, Resource
from loopwright.ir.dialects import errors, func, heap, lw, scf, tasks
from loopwright.ir.interfaces import Call, Function
from loopwright.ir.program import Program
from loopwright.options import Options
from loopwright.runtime.target import Target

_FAILING = (
    *(lw.CheckOp, lw.CheckedOp, lw.EmptyOp, lw.ExtendOp, lw.CalloutOp, lw.GuardFailedOp),
    *(tasks.ForkOp, heap.NewOp, heap.GrowOp, errors.CatchOp, errors.RethrowOp, errors.UnwindOp),
)


class Symbols(Tables):
    def __init__(self, program: Program, options: Options, target: Target) -> None:
        super().__init__(program, options, target)
        self._effects = EffectAnalysis(program.module)
        self.calls = self._effects.calls
        self._symbols = {
            function: f"f{number}.{re.sub(r'[^A-Za-z0-9_.]', '_', function.symbol)}"
            for number, function in enumerate(self.calls.functions)
        }
        self._failing: set[Function] = set()
        for function in self.calls.order:
            if (
                self.calls.is_recursive(function)
                or not self._failing.isdisjoint(self.calls.callees(function))
                or any(
                    isinstance(op, _FAILING) or scf.POLLS in op.attributes for op in function.walk()
                )
            ):
                self._failing.add(function)

    @property
    def is_repeatable(self) -> bool:
        """Whether a call changes nothing that Python can see, so that it can be made again."""
        summary = self._effects.of_function(self.program.entry)
        is_seen = (isinstance(x, int) or x in (INTERPRETER, HELD_ARRAYS) for x in summary.writes)
        return not (summary.unknown or any(is_seen))

    def named(self, symbol: str) -> func.FuncOp:
        function = self.program.module.functions()[symbol]
        assert isinstance(function, func.FuncOp)
        return function

    def callee(self, call: Call) -> func.FuncOp:
        function = self.calls.callee(call)
        assert isinstance(function, func.FuncOp)
        return function

    def can_fail(self, function: Function) -> bool:
        return function in self._failing

    def _result_types(self, function: func.FuncOp) -> list[str]:
        names = [name for type_ in function.type.results for name in term_types(type_)]
        return ["i1"] * self.can_fail(function) + names

    def result_type(self, function: func.FuncOp) -> str:
        return f"{{{listed(self._result_types(function))}}}"

    def signature(self, function: func.FuncOp) -> str:
        return f"{self.result_type(function)} @{self._symbols[function]}"

    def attributes(self, function: func.FuncOp) -> str:
        """What the call graph's summary lets LLVM assume."""
        summary = self._effects.of_function(function)
        names = ["#0"] if self.calls.is_recursive(function) else ["norecurse", "#0"]
        if not self.can_fail(function):
            names += ["willreturn"] * summary.terminates
            reads_objects = any(isinstance(place, Resource) for place in summary.reads)
            if summary.effect_free and not (summary.allocates or reads_objects):
                names.append("memory(none)" if summary.consistent else "memory(argmem: read)")
        return " ".join(names)

    def invoke(
        self, w: Lines, function: func.FuncOp, depth: Term, arguments: Sequence[Term]
    ) -> tuple[Term, list[Term]]:
        """Write a call. Returns whether it failed, and its results."""
        symbol = self._symbols[function]
        record = w.call(self.result_type(function), symbol, THREAD, depth, *arguments)
        types = enumerate(self._result_types(function))
        terms = [w.let(type_, f"extractvalue {record}, {at}") for at, type_ in types]
        return (terms[0], terms[1:]) if self.can_fail(function) else (FALSE, terms)

    def task(self, function: func.FuncOp) -> tuple[str, Term]:
        """The type of the record that holds a task's arguments, and what the pool calls."""
        types = [name for type_ in function.type.inputs[1:] for name in term_types(type_)]
        w, record, symbol = Lines(), f"{{{listed(types)}}}", f"{self._symbols[function]}.start"
        arguments = [Term("i64", "%task")]
        for at, type_ in enumerate(types):
            field = w.let("ptr", f"getelementptr {record}, ptr %record, i32 0, i32 {at}")
            arguments.append(w.let(type_, f"load {type_}, {field}"))
        failed, _ = self.invoke(w, function, word(0), arguments)
        w.add(f"ret {failed}")
        self.add(symbol, w.definition(f"internal i1 @{symbol}({THREAD}, i64 %task, ptr %record)"))
        return record, Term("ptr", f"@{symbol}")
