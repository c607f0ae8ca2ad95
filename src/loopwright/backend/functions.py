"""One lowered function as LLVM text: blocks, calls and the ways in which it fails.

A function takes the thread's record, the depth of recursion, and then its parameters. It returns a
structure of its results. If it can fail, that starts with a flag which says that it did; the cause
is then in the thread's record.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from loopwright.analysis.orders import post_order
from loopwright.backend import (
    accesses,
    arithmetic,
    arrays,
    c_loops,
    callouts,
    catching,
    foreign,
    marks,
    objects,
    raw,
)
from loopwright.backend.body import FAILED, BodyWriter
from loopwright.backend.symbols import Symbols
from loopwright.backend.text import FALSE, NULL, THREAD, Term, listed, term_types, zero_of
from loopwright.ir.core import PURE, Block, Operation, Value
from loopwright.ir.dialects import cf, errors, func, lw, scf, tasks
from loopwright.ir.dialects.marks import MeasuringOp
from loopwright.ir.interfaces import Edge
from loopwright.runtime.code import SITE_SHIFT
from loopwright.runtime.layout import WORD, Thread

DEPTH = Term("i64", "%depth")


class FunctionWriter(BodyWriter):
    def __init__(self, module: Symbols, function: func.FuncOp) -> None:
        super().__init__(module)
        self._function = function
        self._labels: dict[Block, str] = {}
        self._phis: dict[Block, list[Term]] = {}
        self._incoming: dict[Block, list[tuple[str, list[Term]]]] = {}
        self._depth = DEPTH
        self._invoked = FALSE
        self._cleanups: dict[tuple[Value, ...], str] = {}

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
        body = [*self.stack, f"br label %{self._labels[function.entry]}", *self.lines, *self.cold]
        if self.module.can_fail(function):
            type_ = self.module.result_type(function)
            body += [f"{FAILED}:", f"%failure = insertvalue {type_} poison, i1 true, 0"]
            body += [f"ret {type_} %failure"]
        return "\n".join([f"define internal {header} {attributes} {{", "start:", *body, "}"])

    def _check(self, op: lw.CheckOp) -> None:
        holds, *details = self.operands(op)
        error, message = op.attributes["error"], str(op.attributes["message"])
        assert isinstance(error, str | int)
        self.raise_if(self.binary("xor", holds, 1), op, error, message, *details)

    def _poll(self) -> None:
        """Let the runtime interrupt the function here, if it has asked to."""
        flag = self.offset(THREAD, Thread.pending.offset)
        pending = self.let("i64", f"load volatile i64, {flag}, align 8")
        attend = self.fresh("attend")
        self.leave_if(self.compare("ne", pending, 0), attend)
        resume = self.label
        with self.cold_block(attend):
            stop = self.let("i1", f"call preserve_allcc i1 @lw_attend({THREAD})")
            self.add(f"br {stop}, label %{FAILED}, label %{resume}")

    def _limit_recursion(self) -> None:
        self._depth = self.binary("add", DEPTH, 1)
        deep = self.compare("sgt", self._depth, self.load("i64", THREAD, Thread.depth_limit.offset))
        here = self.cast("ptrtoint", self.call("ptr", "llvm.stacksave"), "i64")
        full = self.compare("ult", here, self.load("i64", THREAD, Thread.stack_limit.offset))
        message = "maximum recursion depth exceeded"
        self.raise_if(self.binary("or", deep, full), self._function, "RecursionError", message)

    # Blocks

    def _write_block(self, block: Block) -> int:
        """Write one block, and return the position of its label among the lines."""
        start = len(self.lines)
        self.begin(self._labels[block])
        types = [name for argument in block.arguments for name in term_types(argument.type)]
        self._phis[block] = [Term(type_, self.fresh()) for type_ in types]
        self.define_all(block.arguments, self._phis[block])
        if block is self._function.entry and self.module.calls.is_recursive(self._function):
            self._limit_recursion()
            self._poll()
        for op in block:
            if op.IS_TERMINATOR:
                self.failed = FAILED
            _RULES[type(op)](self, op)
            if (
                self.failed != FAILED
                and op.effects() is not PURE
                and not isinstance(op, errors.UnwindOp | MeasuringOp)
            ):
                self.failed = FAILED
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
        flag = [FALSE] if self.module.can_fail(self._function) else []
        result = zero_of(self.module.result_type(self._function))
        for at, term in enumerate([*flag, *self.operands(op)]):
            result = self.let(result.type, f"insertvalue {result}, {term}, {at}")
        self.add(f"ret {result}")

    # Calls

    def _call(self, op: func.CallOp) -> None:
        callee = self.module.callee(op)
        failed, results = self.module.invoke(self, callee, self._depth, self.operands(op))
        if self.module.can_fail(callee):
            self.leave_if(failed, self._blame(op) if lw.LIBRARY in callee.attributes else "")
        self.define_all(op.results, results)

    def _blame(self, call: Operation) -> str:
        """The label of a block that makes a failure inside the library this call's."""
        label = self.fresh("blame")
        with self.cold_block(label):
            failure = self.load("i64", THREAD, Thread.failure.offset)
            own = self.binary("and", failure, (1 << SITE_SHIFT) - 1)
            placed = self.binary("or", own, (self.module.site(call.location) + 1) << SITE_SHIFT)
            is_pythons = self.compare("slt", failure, 0)
            self.store(self.select(is_pythons, failure, placed), THREAD, Thread.failure.offset)
            self.add(f"br label %{self.failed}")
        return label

    def _invoke(self, op: errors.InvokeOp) -> None:
        callee = self.module.callee(op)
        self._invoked, results = self.module.invoke(self, callee, self._depth, self.operands(op))
        zeros = (zero_of(term.type) for term in results)
        self.define_all(op.results, map(partial(self.select, self._invoked), zeros, results))

    def _failed(self, op: errors.FailedOp) -> None:
        self.define(op.result, self._invoked)

    def _unwind(self, op: errors.UnwindOp) -> None:
        if op.operands not in self._cleanups:
            self._cleanups[op.operands] = label = self.fresh("unwind")
            with self.cold_block(label):
                for value in op.operands:
                    objects.release(self, value.type, objects.owner_of(self, value))
                self.add(f"br label %{FAILED}")
        self.failed = self._cleanups[op.operands]

    def _fork(self, op: tasks.ForkOp) -> None:
        count, *arguments = self.operands(op)
        record, start = self.module.task(self.module.callee(op))
        packed = Term("ptr", self.fresh())
        self.stack.append(f"{packed.name} = alloca {record}")
        for at, term in enumerate(arguments):
            field = self.let("ptr", f"getelementptr {record}, {packed}, i32 0, i32 {at}")
            self.add(f"store {term}, {field}")
        place = op.attributes.get(tasks.TURNS)
        turns = self.array(op.operands[place]).data if isinstance(place, int) else NULL
        failed = self.call("i1", "lw_fork", THREAD, start, packed, count, turns)
        if op.results:
            self.define(op.result, failed)
            is_pythons = self.compare("slt", self.load("i64", THREAD, Thread.failure.offset), 0)
            failed = self.binary("and", failed, is_pythons)
        self.leave_if(failed)

    def _await_turn(self, op: tasks.AwaitTurnOp) -> None:
        turns, number = self.array(op.operands[0]).data, self.term(op.operands[1])
        self.add(f"call void @lw_await_turn({turns}, {number})")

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
    **raw.RULES,  # type: ignore[dict-item]
    **foreign.RULES,  # type: ignore[dict-item]
    **marks.RULES,  # type: ignore[dict-item]
    **objects.RULES,  # type: ignore[dict-item]
    **catching.RULES,  # type: ignore[dict-item]
    **callouts.RULES,  # type: ignore[dict-item]
    cf.BranchOp: FunctionWriter._branch,
    cf.CondBranchOp: FunctionWriter._cond_branch,
    func.ReturnOp: FunctionWriter._return,
    func.CallOp: FunctionWriter._call,
    errors.InvokeOp: FunctionWriter._invoke,
    errors.FailedOp: FunctionWriter._failed,
    errors.UnwindOp: FunctionWriter._unwind,
    lw.CheckOp: FunctionWriter._check,
    tasks.ForkOp: FunctionWriter._fork,
    tasks.AwaitTurnOp: FunctionWriter._await_turn,
    tasks.ThreadCountOp: FunctionWriter._thread_count,
    lw.GuardFailedOp: FunctionWriter._count_guard_failure,
    lw.FenceOp: FunctionWriter._fence,
    lw.ScopeOp: FunctionWriter._open_scope,
}
