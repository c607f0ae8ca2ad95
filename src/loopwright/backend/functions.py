"""One lowered function as LLVM text: blocks, calls and the ways in which it fails.

A function takes the thread's record, the depth of recursion, and then its parameters. It returns a
structure of its results. If it can fail, that starts with a flag which says that it did; the cause
is then in the thread's record.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from loopwright.analysis.orders import post_order
from loopwright.backend import accesses, arithmetic, arrays, c_loops
from loopwright.backend.text import THREAD, Descriptor, Lines, Term, listed, term_types, word
from loopwright.backend.words import WORD, read_words, word_types, write_words
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import cf, func, lw, memref, scf
from loopwright.ir.interfaces import Edge
from loopwright.ir.types import MemRefType
from loopwright.runtime.layout import Thread

if TYPE_CHECKING:
    from loopwright.backend.modules import ModuleWriter

DEPTH = Term("i64", "%depth")


class FunctionWriter(Lines):
    def __init__(self, module: ModuleWriter, function: func.FuncOp) -> None:
        super().__init__()
        self.byte_ranges: dict[tuple[Block, Value], tuple[Term, Term]] = {}
        self.module = module
        self._function = function
        self._terms: dict[Value, Sequence[Term]] = {}
        self._labels: dict[Block, str] = {}
        self._phis: dict[Block, list[Term]] = {}
        self._incoming: dict[Block, list[tuple[str, list[Term]]]] = {}
        self._cold: list[str] = []
        self._depth = DEPTH

    def text(self) -> str:
        function = self._function
        blocks = post_order([function.entry], lambda block: block.successors[::-1])[::-1]
        self._labels = {block: self.fresh("b") for block in blocks}
        self._incoming = {block: [] for block in blocks}
        starts = {block: self._write_block(block) for block in blocks}
        for block in blocks[1:]:
            self.lines[starts[block]] += "".join(self._phi_lines(block))
        parameters = listed([THREAD, DEPTH, *self._phis[function.entry]])
        header = f"{self.module.signature(function)}({parameters})"
        attributes = self.module.attributes(function)
        body = [*self.stack, f"br label %{self._labels[function.entry]}", *self.lines, *self._cold]
        if self.module.can_fail(function):
            type_ = self.module.result_type(function)
            body += ["failed:", f"%failure = insertvalue {type_} poison, i1 true, 0"]
            body += [f"ret {type_} %failure"]
        return "\n".join([f"define internal {header} {attributes} {{", "start:", *body, "}"])

    # Values

    def define(self, value: Value, *terms: Term) -> None:
        is_array = isinstance(value.type, MemRefType)
        self._terms[value] = (
            list(Descriptor.of(memref.type_of(value), terms)) if is_array else terms
        )

    def terms(self, *values: Value) -> list[Term]:
        return [term for value in values for term in self._terms[value]]

    def term(self, value: Value) -> Term:
        return self._terms[value][0]

    def operands(self, op: Operation) -> list[Term]:
        return self.terms(*op.operands)

    def array(self, value: Value) -> Descriptor:
        return Descriptor.of(memref.type_of(value), self._terms[value])

    def _define_all(self, values: Iterable[Value], terms: Iterable[Term]) -> None:
        rest = iter(terms)
        for value in values:
            self.define(value, *(next(rest) for _ in term_types(value.type)))

    # Failures

    def raise_if(
        self, condition: Term, op: Operation, error: str | int, message: str, *details: Term
    ) -> None:
        label, main = self.fresh("raise"), self.lines
        self.lines = self._cold
        self.add(f"{label}:")
        formats = "".join("d" if detail.type == "double" else "q" for detail in details)
        number = self.module.failure(op, error, message, formats)
        self.store(word(number), THREAD, Thread.failure.offset)
        write_words(self, self.offset(THREAD, Thread.details.offset), details)
        self.add("br label %failed")
        self.lines = main
        self._leave_if(condition, label)

    def _leave_if(self, condition: Term, label: str = "failed") -> None:
        rest = self.fresh("b")
        self.add(f"br {condition}, label %{label}, label %{rest}, !prof {self.module.unlikely}")
        self.begin(rest)

    def _check(self, op: lw.CheckOp) -> None:
        holds, *details = self.operands(op)
        error, message = op.attributes["error"], str(op.attributes["message"])
        assert isinstance(error, str | int)
        self.raise_if(self.binary("xor", holds, 1), op, error, message, *details)

    def _poll(self) -> None:
        """Let the runtime interrupt the function here, if it has asked to."""
        flag = self.offset(THREAD, Thread.pending.offset)
        pending = self.let("i64", f"load volatile i64, {flag}, align 8")
        attend, main = self.fresh("attend"), self.lines
        self._leave_if(self.compare("ne", pending, 0), attend)
        self.lines = self._cold
        self.add(f"{attend}:")
        stop = self.let("i1", f"call preserve_allcc i1 @lw_attend({THREAD})")
        self.add(f"br {stop}, label %failed, label %{self.label}")
        self.lines = main

    def _limit_recursion(self) -> None:
        self._depth = self.binary("add", DEPTH, 1)
        deep = self.compare("sgt", self._depth, self.load("i64", THREAD, Thread.depth_limit.offset))
        here = self.cast("ptrtoint", self.call("ptr", "llvm.stacksave"), "i64")
        full = self.compare("ult", here, self.load("i64", THREAD, Thread.stack_limit.offset))
        message = "maximum recursion depth exceeded"
        self.raise_if(self.binary("or", deep, full), self._function, "RecursionError", message)

    # Blocks

    def _write_block(self, block: Block) -> int:
        """Returns the position of its label."""
        start = len(self.lines)
        self.begin(self._labels[block])
        types = [name for argument in block.arguments for name in term_types(argument.type)]
        self._phis[block] = [Term(type_, self.fresh()) for type_ in types]
        self._define_all(block.arguments, self._phis[block])
        if block is self._function.entry and self.module.calls.is_recursive(self._function):
            self._limit_recursion()
            self._poll()
        for op in block:
            _RULES[type(op)](self, op)
        return start

    def _phi_lines(self, block: Block) -> Iterable[str]:
        for at, phi in enumerate(self._phis[block]):
            ways = [f"[{terms[at].name}, %{label}]" for label, terms in self._incoming[block]]
            yield f"\n{phi.name} = phi {phi.type} {listed(ways)}"

    def _jump(self, op: Operation, edge: Edge) -> None:
        assert edge.target is not None
        passed = self.terms(*(op.operands[at] for at in edge.operands))
        self._incoming[edge.target].append((self.label, passed))
        hints = f", !llvm.loop {self.module.plain_loop()}" if scf.PLAIN in op.attributes else ""
        self.add(f"br label %{self._labels[edge.target]}{hints}")

    def _branch(self, op: cf.BranchOp) -> None:
        if scf.POLLS in op.attributes:
            self._poll()
        self._jump(op, op.edges()[0])

    def _cond_branch(self, op: cf.CondBranchOp) -> None:
        labels = self.fresh("b"), self.fresh("b")
        hint = f", !prof {self.module.unlikely}" if scf.UNLIKELY in op.attributes else ""
        self.add(f"br {self.term(op.operands[0])}, label %{labels[0]}, label %{labels[1]}{hint}")
        for label, edge in zip(labels, op.edges(), strict=True):
            self.begin(label)
            self._jump(op, edge)

    def _return(self, op: Operation) -> None:
        flag = [Term("i1", "false")] if self.module.can_fail(self._function) else []
        result = Term(self.module.result_type(self._function), "zeroinitializer")
        for at, term in enumerate([*flag, *self.operands(op)]):
            result = self.let(result.type, f"insertvalue {result}, {term}, {at}")
        self.add(f"ret {result}")

    # Calls

    def _call(self, op: func.CallOp) -> None:
        callee = self.module.callee(op)
        failed, results = self.module.invoke(self, callee, self._depth, self.operands(op))
        if self.module.can_fail(callee):
            self._leave_if(failed)
        self._define_all(op.results, results)

    def _fork(self, op: lw.ForkOp) -> None:
        count, *arguments = self.operands(op)
        record, start = self.module.task(self.module.callee(op))
        packed = Term("ptr", self.fresh())
        self.stack.append(f"{packed.name} = alloca {record}")
        for at, term in enumerate(arguments):
            field = self.let("ptr", f"getelementptr {record}, {packed}, i32 0, i32 {at}")
            self.add(f"store {term}, {field}")
        self._leave_if(self.call("i1", "lw_fork", THREAD, start, packed, count))

    def _call_out(self, op: lw.CalloutOp) -> None:
        number, arguments = op.attributes["callout"], self.operands(op)
        assert isinstance(number, int)
        result = self.module.program.interface.callouts[number].result
        words = self.reserve(WORD * len(arguments))
        results = self.reserve(WORD * len(word_types(result)))
        write_words(self, words, arguments)
        site = word(self.module.callout_site(op.location))
        self._leave_if(self.call("i1", "lw_call_out", THREAD, word(number), site, words, results))
        self._define_all(op.results, read_words(self, results, result))

    def _thread_count(self, op: Operation) -> None:
        self.define(op.result, self.load("i64", THREAD, Thread.thread_count.offset))

    def _count_guard_failure(self, op: Operation) -> None:
        counter = self.offset(self.module.counters, WORD * self.module.guard(op.location))
        self.add(f"atomicrmw add {counter}, i64 1 monotonic")

    def _fence(self, op: Operation) -> None:
        self.add("fence acq_rel")

    def _open_scope(self, op: lw.ScopeOp) -> None:
        for scope in self.module.scopes(*lw.dense_values(op, "classes")):
            listing = self.module.metadata(f"!{{{scope}}}")
            self.add(f"call void @llvm.experimental.noalias.scope.decl(metadata {listing})")


_RULES: dict[type, Callable[[FunctionWriter, Any], None]] = {
    **arithmetic.RULES,  # type: ignore[dict-item]
    **arrays.RULES,  # type: ignore[dict-item]
    **accesses.RULES,  # type: ignore[dict-item]
    **c_loops.RULES,  # type: ignore[dict-item]
    cf.BranchOp: FunctionWriter._branch,
    cf.CondBranchOp: FunctionWriter._cond_branch,
    func.ReturnOp: FunctionWriter._return,
    func.CallOp: FunctionWriter._call,
    lw.CheckOp: FunctionWriter._check,
    lw.ForkOp: FunctionWriter._fork,
    lw.CalloutOp: FunctionWriter._call_out,
    lw.ThreadCountOp: FunctionWriter._thread_count,
    lw.GuardFailedOp: FunctionWriter._count_guard_failure,
    lw.FenceOp: FunctionWriter._fence,
    lw.ScopeOp: FunctionWriter._open_scope,
}
