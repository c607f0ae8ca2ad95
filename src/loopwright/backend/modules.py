"""A lowered program as one LLVM module, with the entry that the runtime calls."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TypeVar

from loopwright.analysis.effects import EffectAnalysis
from loopwright.backend.functions import FunctionWriter
from loopwright.backend.text import THREAD, Lines, Term, listed, term_types, word
from loopwright.backend.words import read_words, write_words
from loopwright.ir.core import Location, Operation
from loopwright.ir.dialects import func, lw, scf
from loopwright.ir.interfaces import Call, Function
from loopwright.ir.program import Program
from loopwright.options import Options
from loopwright.runtime.boundary import Tuple
from loopwright.runtime.code import GUARD_FAILURES_SYMBOL, KERNEL_SYMBOL, Failure, Site
from loopwright.runtime.target import Target

_Entry = TypeVar("_Entry")

_RUNTIME = """
declare noalias align 64 ptr @lw_allocate(ptr, i64) nounwind
declare void @lw_retain(ptr) nounwind
declare void @lw_release(ptr, ptr) nounwind
declare preserve_allcc i1 @lw_attend(ptr) cold nounwind memory(inaccessiblemem: readwrite)
declare i1 @lw_fork(ptr, ptr, ptr, i64) nounwind
declare i1 @lw_call_out(ptr, i64, i64, ptr, ptr) nounwind
"""
_FAILING = (lw.CheckOp, lw.CheckedOp, lw.EmptyOp, lw.CalloutOp, lw.ForkOp, lw.GuardFailedOp)


class ModuleWriter:
    """`failures`, `callouts` and `guards` number what the code refers to, once `text` has run."""

    def __init__(self, program: Program, options: Options, target: Target) -> None:
        self.program = program
        self.fastmath = options.fastmath
        self.definitions: dict[str, str] = {}
        self.failures: dict[Failure, int] = {}
        self.callouts: dict[Site, int] = {}
        self.guards: dict[Site, int] = {}
        self.imports: dict[str, None] = {}
        self.counters = Term("ptr", f"@{GUARD_FAILURES_SYMBOL}")
        self.target = target
        self._effects = EffectAnalysis(program.module)
        self.calls = self._effects.calls
        self._metadata: dict[str, int] = {}
        self._scopes: dict[int, list[str]] = {}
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
        self.unlikely = self.metadata('!{!"branch_weights", i32 1, i32 100000}')

    def text(self) -> str:
        functions = [f for f in self.calls.functions if isinstance(f, func.FuncOp)]
        bodies = [FunctionWriter(self, function).text() for function in functions]
        bits = 8 * self.target.vector_bytes
        widths = f'"prefer-vector-width"="{bits}" "min-legal-vector-width"="{bits}"'
        return "\n".join(
            [
                f"{self.counters.name} = global [{len(self.guards) + 1} x i64] zeroinitializer",
                _RUNTIME,
                self._kernel(),
                *bodies,
                *self.definitions.values(),
                f"attributes #0 = {{ nounwind {widths} }}",
                *(f"!{number} = {node}" for node, number in self._metadata.items()),
            ]
        )

    def add(self, symbol: str, definition: str) -> None:
        self.definitions[symbol] = definition

    # Functions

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
            if summary.effect_free and not summary.allocates:
                names.append("memory(none)" if summary.consistent else "memory(argmem: read)")
        return " ".join(names)

    def invoke(
        self, w: Lines, function: func.FuncOp, depth: Term, arguments: Sequence[Term]
    ) -> tuple[Term, list[Term]]:
        """Whether the call failed, and its results."""
        symbol = self._symbols[function]
        record = w.call(self.result_type(function), symbol, THREAD, depth, *arguments)
        types = enumerate(self._result_types(function))
        terms = [w.let(type_, f"extractvalue {record}, {at}") for at, type_ in types]
        return (terms[0], terms[1:]) if self.can_fail(function) else (Term("i1", "false"), terms)

    def task(self, function: func.FuncOp) -> tuple[str, Term]:
        """The type of the record that holds a task's arguments, and what the pool calls."""
        types = [name for type_ in function.type.inputs[1:] for name in term_types(type_)]
        w, record, symbol = Lines(), f"{{{listed(types)}}}", f"{self._symbols[function]}.start"
        arguments = [Term("i64", "%task")]
        for at, type_ in enumerate(types):
            field = w.let("ptr", f"getelementptr {record}, ptr %record, i32 0, i32 {at}")
            arguments.append(w.let(type_, f"load {type_}, {field}"))
        failed, _ = self.invoke(w, function, word(0), arguments)
        header = f"define internal i1 @{symbol}({THREAD}, i64 %task, ptr %record) #0 {{"
        self.add(symbol, "\n".join([header, *w.lines, f"ret {failed}", "}"]))
        return record, Term("ptr", f"@{symbol}")

    def _kernel(self) -> str:
        w, interface = Lines(), self.program.interface
        taken = Tuple((*interface.parameters, *interface.inputs.values()))
        arguments = read_words(w, Term("ptr", "%words"), taken)
        failed, results = self.invoke(w, self.program.entry, word(0), arguments)
        write_words(w, Term("ptr", "%results"), results)
        header = f"define i1 @{KERNEL_SYMBOL}({THREAD}, ptr %words, ptr %results) #0 {{"
        return "\n".join([header, *w.lines, f"ret {failed}", "}"])

    # Tables

    def failure(self, op: Operation, error: str | int, message: str, details: str) -> int:
        failure = Failure(_site(op.location), error, message, details, "code" in op.attributes)
        return _number(self.failures, failure)

    def callout_site(self, location: Location) -> int:
        return _number(self.callouts, _site(location))

    def guard(self, location: Location) -> int:
        return _number(self.guards, _site(location))

    # Metadata

    def metadata(self, node: str) -> str:
        return f"!{_number(self._metadata, node)}"

    def _distinct(self, *members: str) -> str:
        return self.metadata(f"distinct !{{{listed([f'!{len(self._metadata)}', *members])}}}")

    def plain_loop(self) -> str:
        hints = ('!{!"llvm.loop.unroll.disable"}', '!{!"llvm.loop.isvectorized", i32 1}')
        return self._distinct(*map(self.metadata, hints))

    def scopes(self, region: int, count: int) -> list[str]:
        if region not in self._scopes:
            domain = self._distinct()
            self._scopes[region] = [self._distinct(domain) for _ in range(count)]
        return self._scopes[region]

    def alias_tags(self, access: Operation) -> str:
        if lw.ALIAS_CLASS not in access.attributes:
            return ""
        region, count, own = lw.dense_values(access, lw.ALIAS_CLASS)
        scopes = self.scopes(region, count)
        others = self.metadata(f"!{{{listed(scopes[:own] + scopes[own + 1 :])}}}")
        return f", !alias.scope {self.metadata(f'!{{{scopes[own]}}}')}, !noalias {others}"


def _number(table: dict[_Entry, int], entry: _Entry) -> int:
    return table.setdefault(entry, len(table))


def _site(location: Location) -> Site:
    return Site(location.file, location.line, location.text)
