"""The custom forms of the scf dialect's parallel loops."""

from __future__ import annotations

from loopwright.ir.attributes import DenseArray
from loopwright.ir.core import Block, Operation, Region
from loopwright.ir.text.fields import read_mixed
from loopwright.ir.text.parser import Draft, Parser
from loopwright.ir.text.printer import Printer
from loopwright.ir.text.syntax.scf import bind, read_assignments, read_body, write_body
from loopwright.ir.text.table import Syntax, register_syntax
from loopwright.ir.text.templates import register_template
from loopwright.ir.types import I32, I64, INDEX

_REDUCE, _IN_PARALLEL = "scf.reduce", "scf.forall.in_parallel"
_STATIC = ("staticLowerBound", "staticUpperBound", "staticStep")


def _read_parallel(parser: Parser, draft: Draft) -> None:
    variables = parser.enclosed("()", parser.name)
    for token in ("=", "to", "step"):
        parser.expect(token)
        start, bounds = parser.position, parser.enclosed("()", parser.operand)
        parser.check_types(bounds, [INDEX] * len(variables), start)
        draft.operands += bounds
    inits = parser.enclosed("()", parser.operand) if parser.take("init") else []
    draft.operands += inits
    draft.result_types = parser.arrow_types()
    parser.check_types(inits, draft.result_types, draft.position)
    draft.set_segments(*[len(variables)] * 3, len(inits))
    read_body(parser, draft, [(name, INDEX) for name in variables], _REDUCE)
    parser.attributes(draft)


def _write_parallel(printer: Printer, op: Operation) -> str | None:
    """The custom form of a one-dimensional loop without reductions, which is what `opt` makes."""
    blocks = [block for region in op.regions for block in region.blocks]
    is_single = op.attributes.get("operandSegmentSizes") == DenseArray(I32, (1, 1, 1, 0))
    if not is_single or len(op.operands) != 3 or [len(b.arguments) for b in blocks] != [1]:
        return None
    head = " ({}) = ({}) to ({}) step ({})".format(
        *map(printer.value, (*blocks[0].arguments, *op.operands))
    )
    body = write_body(printer, op.regions[0], _REDUCE)
    return None if op.results else f"{head} {body}{printer.attributes(op, 'operandSegmentSizes')}"


def _read_reduce(parser: Parser, draft: Draft) -> None:
    if parser.take("("):
        draft.operands = parser.operands()
        parser.operand_types(draft.operands)
        parser.expect(")")
    for at in range(len(draft.operands)):
        if at:
            parser.expect(",")
        parser.region(draft)
    parser.attributes(draft)


def _read_forall(parser: Parser, draft: Draft) -> None:
    variables, sizes = parser.enclosed("()", parser.name), []
    is_short = parser.at("in")
    for name, token, default in zip(_STATIC, ("=", "to", "step"), (0, 0, 1), strict=True):
        before = len(draft.operands)
        if is_short and token != "to":
            draft.attributes[name] = DenseArray(I64, (default,) * len(variables))
        else:
            parser.expect("in" if is_short else token)
            draft.attributes[name] = read_mixed(parser, draft, "()")
        sizes.append(len(draft.operands) - before)
    names = read_assignments(parser, draft) if parser.take("shared_outs") else []
    draft.result_types = parser.arrow_types()
    shared = bind(parser, draft, names, draft.result_types)
    draft.set_segments(*sizes, len(shared))
    read_body(parser, draft, [*((name, INDEX) for name in variables), *shared], _IN_PARALLEL)
    end = draft.regions[0].blocks[-1].last
    if end is not None and not end.regions:
        end.replace_with([])
        draft.regions[0].blocks[-1].insert(
            Operation(regions=[Region([Block()])], name=_IN_PARALLEL)
        )
    parser.attributes(draft)


def _read_in_parallel(parser: Parser, draft: Draft) -> None:
    region = parser.region(draft)
    if not region.blocks:
        region.append(Block())
    parser.attributes(draft)


register_syntax("scf.parallel", Syntax(_read_parallel, _write_parallel))
register_syntax(_REDUCE, Syntax(_read_reduce))
register_template("scf.reduce.return", " {operand}{attributes} : {type:0}")
register_syntax("scf.forall", Syntax(_read_forall))
register_syntax(_IN_PARALLEL, Syntax(_read_in_parallel))
