"""A lowered program as one LLVM module, with the entries that the runtime calls."""

from __future__ import annotations

from loopwright.backend import boxing, c_entry, catching
from loopwright.backend.functions import FunctionWriter
from loopwright.backend.symbols import Symbols
from loopwright.backend.text import THREAD, Lines, Term, word
from loopwright.backend.words import read_words, write_words
from loopwright.ir.dialects import func
from loopwright.runtime.boundary import Tuple
from loopwright.runtime.code import KERNEL_SYMBOL

_RUNTIME = """
declare noalias align 64 ptr @lw_allocate(ptr, i64) nounwind
declare void @lw_clear(ptr, i64) nounwind
declare void @lw_retain(ptr) nounwind
declare void @lw_release(ptr, ptr) nounwind
declare preserve_allcc i1 @lw_attend(ptr) cold nounwind memory(inaccessiblemem: readwrite)
declare i1 @lw_fork(ptr, ptr, ptr, i64, ptr) nounwind
declare void @lw_await_turn(ptr, i64) nounwind
declare i1 @lw_call_out(ptr, i64, i64, ptr, ptr, ptr, ptr) nounwind
declare ptr @lw_new_object(ptr, ptr, i64) nounwind
declare void @lw_collect_if_due(ptr) nounwind
declare void @lw_destroy(ptr, ptr) nounwind
declare noalias ptr @lw_reallocate(ptr, i64) nounwind
"""


def module_text(module: Symbols) -> str:
    """The LLVM text of the whole program. Writing it fills the tables of `module`."""
    functions = [each for each in module.calls.functions if isinstance(each, func.FuncOp)]
    bodies = [FunctionWriter(module, function).text() for function in functions]
    entries = [_kernel(module), *boxing.entries(module)]
    entries += c_entry.definitions(module) if module.has_c_entry else []
    bits = 8 * module.target.vector_bytes
    widths = f'"prefer-vector-width"="{bits}" "min-legal-vector-width"="{bits}"'
    return "\n".join(
        [
            f"{module.counters.name} = global [{len(module.guards) + 1} x i64] zeroinitializer",
            _RUNTIME,
            *entries,
            *bodies,
            *catching.tables(module),
            *module.definitions.values(),
            # A call of `memcpy` in place of a short loop is several times slower than the loop.
            f'attributes #0 = {{ nounwind {widths} "no-builtin-memcpy" "no-builtin-memmove" }}',
            *(f"!{number} = {node}" for node, number in module.nodes.items()),
        ]
    )


def _kernel(module: Symbols) -> str:
    w, interface = Lines(), module.program.interface
    taken = Tuple((*interface.parameters, *interface.inputs.values()))
    arguments = read_words(w, Term("ptr", "%words"), taken)
    failed, results = module.invoke(w, module.program.entry, word(0), arguments)
    write_words(w, Term("ptr", "%results"), results)
    w.add(f"ret {failed}")
    return w.definition(f"i1 @{KERNEL_SYMBOL}({THREAD}, ptr %words, ptr %results)")
