"""The entry that C calls, for a program made of `stdlib.pointers.serve`.

C may call from any thread, with or without the GIL, so each call has a thread record of its own
on the stack. Nothing interrupts it. The entry sets up only what its program needs: for plain
arithmetic LLVM removes all of it.
"""

from __future__ import annotations

import ctypes

import numpy as np

from loopwright.backend.symbols import Symbols
from loopwright.backend.text import FALSE, THREAD, Lines, Term, listed, word, zero_of
from loopwright.backend.words import read_words, word_types
from loopwright.runtime.boundary import Constant, Scalar, Tuple
from loopwright.runtime.c_entry import ENTRY_SYMBOL, STATE_SYMBOL, State
from loopwright.runtime.layout import WORD, Block, Heap, Thread
from loopwright.stdlib.pointers import machine_kind

_STATE = Term("ptr", f"@{STATE_SYMBOL}")


def definitions(module: Symbols) -> list[str]:
    """The entry, and the `State` that its loader fills in."""
    w, program = Lines(), module.program
    _, restype, _, numbers = program.interface.parameters
    assert isinstance(restype, Constant)
    inputs = Tuple(tuple(program.interface.inputs.values()))
    parameters = [Term(type_, w.fresh()) for type_ in word_types(numbers)]
    needs_runtime = (
        module.has_gil
        or any(op.effects().allocates for op in program.module.walk())
        or any(map(module.calls.is_recursive, module.calls.functions))
    )
    _begin_thread(w)
    gil = module.call_extern(w, "i32", "PyGILState_Ensure") if module.has_gil else None
    if needs_runtime:
        records = (w.reserve(ctypes.sizeof(record)) for record in (Block, Heap))
        module.call_extern(w, "void", "lw_begin_c_call", THREAD, *records)
    given = [*parameters, *read_words(w, w.offset(_STATE, State.inputs.offset), inputs)]
    failed, results = module.invoke(w, program.entry, word(0), given)
    with w.only_if(w.call("i1", "llvm.expect", failed, FALSE)):
        _report(w, module)
    if needs_runtime:
        module.call_extern(w, "void", "lw_end_c_call", THREAD)
    if gil:
        module.call_extern(w, "void", "PyGILState_Release", gil)
    returned = _return(w, restype.value, failed, results)
    size = ctypes.sizeof(State) + WORD * len(word_types(inputs))
    return [
        f"{_STATE.name} = global [{size} x i8] zeroinitializer, align 8",
        w.definition(f"{returned} @{ENTRY_SYMBOL}({listed(parameters)})"),
    ]


def _begin_thread(w: Lines) -> None:
    w.stack.append(f"{THREAD.name} = alloca [{ctypes.sizeof(Thread)} x i8], align 8")
    w.zero(THREAD, word(Thread.failure.offset))
    w.store(w.load("ptr", _STATE, State.entry.offset), THREAD, Thread.entry.offset)
    w.store(w.load("i64", _STATE, State.depth_limit.offset), THREAD, Thread.depth_limit.offset)
    w.store(word(1), THREAD, Thread.thread_count.offset)


def _report(w: Lines, module: Symbols) -> None:
    """Pass the failure to `sys.unraisablehook`.

    The runtime gets a copy of the thread's record, so that the original can live in registers.
    """
    copy = Term("ptr", w.fresh())
    w.stack.append(f"{copy.name} = alloca [{ctypes.sizeof(Thread)} x i8], align 8")
    w.copy(copy, THREAD, word(ctypes.sizeof(Thread)))
    function = w.load("ptr", _STATE, State.function.offset)
    module.call_extern(w, "void", "lw_report_unraisable", copy, function)


def _return(w: Lines, restype: object, failed: Term, results: list[Term]) -> str:
    """Write the `ret`, of zero after a failure, and give its type. An integer fills a word."""
    if restype is None:
        w.add("ret void")
        return "void"
    kind = machine_kind(restype)
    type_ = word_types(Scalar(kind))[0] if issubclass(kind, np.floating) else "i64"
    result = zero = zero_of(type_)
    if results:
        (result,) = results
        if result.type != type_:
            result = w.cast("sext" if issubclass(kind, np.signedinteger) else "zext", result, type_)
    w.add(f"ret {w.select(failed, zero, result)}")
    return type_
