"""LLVM instructions that call NumPy's and SciPy's C loops."""

from __future__ import annotations

import numpy as np

from loopwright.backend.body import BodyWriter
from loopwright.backend.text import Term, llvm_type, word
from loopwright.backend.words import stack_words
from loopwright.ir.dialects import c_loops
from loopwright.runtime.c_loops import Target

#: C's `FE_INVALID`, on x86-64 and on AArch64.
_INVALID = Term("i32", "1")
#: The room for one element. It keeps operands apart, since loops treat overlapping ones otherwise.
_ELEMENT_BYTES = 32


def ufunc(w: BodyWriter, op: c_loops.UfuncOp) -> None:
    inputs, outputs = ([*map(np.dtype, s)] for s in op.function.partition(":")[2].split("->"))
    dtypes = [*inputs, *outputs]
    room = w.reserve(_ELEMENT_BYTES * len(dtypes))
    offsets = [
        _ELEMENT_BYTES * at + part * dtype.itemsize // 2
        for at, dtype in enumerate(dtypes)
        for part in range(1 + (dtype.kind == "c"))
    ]
    for term, offset in zip(w.operands(op), offsets, strict=False):
        w.store(w.cast("zext", term, "i8") if term.type == "i1" else term, room, offset)
    steps = [dtype.itemsize * ("strided" in op.attributes) for dtype in inputs]
    steps += [dtype.itemsize for dtype in outputs]
    pointers = [w.offset(room, _ELEMENT_BYTES * at) for at in range(len(dtypes))]
    tables = pointers, [word(1)], [*map(word, steps)]
    _call(w, op, *(stack_words(w, terms) for terms in tables))
    for result, offset in zip(op.results, offsets[len(op.operands) :], strict=True):
        type_ = llvm_type(result.type)
        term = w.load("i8" if type_ == "i1" else type_, room, offset)
        w.define(result, w.compare("ne", term, 0) if type_ == "i1" else term)


def gufunc(w: BodyWriter, op: c_loops.GufuncOp) -> None:
    count, numbers = op.attributes["dimensions"], w.terms(*op.numbers)
    assert isinstance(count, int)
    pointers = [w.array(array).data for array in op.arrays]
    tables = [stack_words(w, terms) for terms in (pointers, numbers[:count], numbers[count:])]
    if op.results:
        # Clearing takes far longer than testing, and the flag is seldom up.
        with w.only_if(_is_invalid(w)):
            _call_fenv(w, "feclearexcept")
    _call(w, op, *tables)
    if op.results:
        w.define(op.result, _is_invalid(w))


def sort(w: BodyWriter, op: c_loops.SortOp) -> None:
    pointers = [w.array(array).data for array in op.arrays]
    _call(w, op, *pointers, *w.terms(*op.numbers))


def _is_invalid(w: BodyWriter) -> Term:
    return w.compare("ne", _call_fenv(w, "fetestexcept"), 0)


def _call_fenv(w: BodyWriter, function: str) -> Term:
    w.module.add(function, f"declare i32 @{function}(i32) nounwind")
    return w.call("i32", function, _INVALID)


def target_of(w: BodyWriter, name: str) -> Term:
    """The `Target` that the loader will find for this name."""
    target = Term("ptr", f'@"{name}"')
    w.module.add(name, f"{target.name} = external constant {{ptr, ptr}}")
    w.module.imports[name] = None
    return target


def _call(w: BodyWriter, op: c_loops.CLoopOp, *arguments: Term) -> None:
    target = target_of(w, op.function)
    function, data = (w.load("ptr", target, at.offset) for at in (Target.function, Target.data))
    w.call_pointer("void", function, *arguments, data)


RULES = {c_loops.UfuncOp: ufunc, c_loops.GufuncOp: gufunc, c_loops.SortOp: sort}
