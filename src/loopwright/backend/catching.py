"""LLVM instructions for an error that has been caught. It is a `Caught` on the heap."""

from __future__ import annotations

from functools import partial

from loopwright.backend.body import BodyWriter
from loopwright.backend.symbols import Symbols
from loopwright.backend.text import NULL, THREAD, TRUE, Term, listed, word
from loopwright.ir.dialects import errors
from loopwright.runtime.callbacks import error_class
from loopwright.runtime.code import SITE_SHIFT, UNCATCHABLE
from loopwright.runtime.layout import Caught

_MOST_DETAILS = Term("ptr", "@most_details")


def catch(w: BodyWriter, op: errors.CatchOp) -> None:
    w.module.handlers.setdefault((), 0)
    caught = w.module.call_extern(w, "ptr", "lw_catch", THREAD, w.load("i64", _MOST_DETAILS, 0))
    w.raise_if(w.compare("eq", caught, NULL), op, "MemoryError", "")
    w.define(op.result, caught)


def matches(w: BodyWriter, op: errors.MatchesOp) -> None:
    """Whether an error is Python's own, and if not, whether it is of the handler's classes."""
    classes, handlers = op.attributes["errors"], w.module.handlers
    assert isinstance(classes, tuple)
    table = Term("ptr", f"@handles.{handlers.setdefault(classes, len(handlers))}")
    failure = w.load("i64", w.term(op.operands[0]), Caught.failure.offset)
    is_pythons = w.compare("slt", failure, 0)
    position = w.select(is_pythons, word(0), w.binary("and", failure, (1 << SITE_SHIFT) - 1))
    w.define_all(op.results, [is_pythons, w.load("i1", w.offset(table, position), 0)])


def rethrow(w: BodyWriter, op: errors.RethrowOp) -> None:
    w.module.call_extern(w, "void", "lw_rethrow", THREAD, *w.operands(op))
    w.leave_if(TRUE)


def tables(module: Symbols) -> list[str]:
    """For each handler's classes, a table that says which of the module's failures they match."""
    if not module.handlers:
        return []
    interface = module.program.interface
    named = partial(error_class, exceptions=[interface.assumed[at] for at in interface.exceptions])
    most = max(len(failure.details) for failure in module.failures)
    lines = [f"{_MOST_DETAILS.name} = private constant i64 {most}"]
    for classes, number in module.handlers.items():
        wanted = tuple(map(named, classes))
        entries = [
            f"i1 {int(issubclass(named(x.error), wanted) and UNCATCHABLE not in str(x.error))}"
            for x in module.failures
        ]
        lines.append(
            f"@handles.{number} = private constant [{len(entries)} x i1] [{listed(entries)}]"
        )
    return lines


RULES = {errors.CatchOp: catch, errors.MatchesOp: matches, errors.RethrowOp: rethrow}
