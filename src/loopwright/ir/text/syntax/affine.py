"""The custom forms of the affine dialect."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.affine_maps import AffineMap, AffineSet, Expression, Input, spelled
from loopwright.ir.attributes import Number, Opaque
from loopwright.ir.core import Value
from loopwright.ir.dialects import affine
from loopwright.ir.dialects.memref import COMBINERS
from loopwright.ir.text.affine_reader import AffineReader
from loopwright.ir.text.parser import Draft, Parser
from loopwright.ir.text.printer import Printer
from loopwright.ir.text.scanner import INTEGER
from loopwright.ir.text.scopes import Use
from loopwright.ir.text.syntax.scf import (
    read_body,
    read_branches,
    read_carried,
    write_body,
    write_branches,
    write_carried,
)
from loopwright.ir.text.table import Syntax, register_syntax
from loopwright.ir.text.templates import register_template
from loopwright.ir.types import I32, I64, INDEX, ShapedType

_YIELD = affine.YieldOp.NAME


class _Inline:
    """Reads expressions such as `%i + symbol(%n)`, which together make one map."""

    def __init__(self, parser: Parser) -> None:
        self._parser, self.expression = parser, AffineReader(parser, self._input).expression
        self._uses: dict[bool, dict[tuple[str, int], Use]] = {False: {}, True: {}}

    def _input(self) -> Input:
        parser = self._parser
        if is_symbol := parser.take("symbol"):
            parser.expect("(")
        use, known = parser.operand(), self._uses[is_symbol]
        if is_symbol:
            parser.expect(")")
        known.setdefault((use.name, use.index), use)
        return Input(is_symbol, list(known).index((use.name, use.index)))

    def map(self, draft: Draft, results: Sequence[Expression]) -> AffineMap:
        """The map with these results. Its operands are added to the draft's."""
        dimensions, symbols = self._uses.values()
        draft.operands += [*dimensions.values(), *symbols.values()]
        return AffineMap(len(dimensions), len(symbols), tuple(results))


def _read_operands(parser: Parser, draft: Draft, map_: AffineMap) -> None:
    """`(%i)[%n]`."""
    start, dimensions = parser.position, parser.enclosed("()", parser.operand)
    symbols = parser.enclosed("[]", parser.operand) if parser.at("[") else []
    if (len(dimensions), len(symbols)) != (map_.dimensions, map_.symbols):
        raise parser.error(f"the operands do not fit {map_.header}", start)
    draft.operands += dimensions + symbols


def _write_operands(printer: Printer, map_: AffineMap, operands: Sequence[Value]) -> str:
    dimensions, symbols = operands[: map_.dimensions], operands[map_.dimensions :]
    return f"({printer.values(dimensions)})" + (f"[{printer.values(symbols)}]" if symbols else "")


def _read_applied(parser: Parser, draft: Draft) -> AffineMap:
    start, map_ = parser.position, parser.attribute()
    if not isinstance(map_, AffineMap):
        raise parser.error("expected an affine map", start)
    _read_operands(parser, draft, map_)
    return map_


def _read_bound(parser: Parser, draft: Draft, keyword: str) -> AffineMap:
    start, has_keyword = parser.position, parser.take(keyword)
    if parser.at("%"):
        draft.operands.append(parser.operand())
        return AffineMap(0, 1, (Input(True, 0),))
    if parser.peek(INTEGER):
        return AffineMap(0, 0, (parser.sized_integer(I64),))
    map_ = _read_applied(parser, draft)
    if len(map_.results) > 1 and not has_keyword:
        raise parser.error(f"a bound of several results needs '{keyword}'", start)
    return map_


def _write_bound(printer: Printer, applied: affine.Applied, keyword: str) -> str:
    map_, operands = applied
    if map_ == AffineMap(0, 1, (Input(True, 0),)):
        return printer.values(operands)
    if len(map_.results) == 1 and not operands and isinstance(map_.results[0], int):
        return str(map_.results[0])
    return f"{keyword} " * (len(map_.results) > 1) + f"{map_}{_write_operands(printer, *applied)}"


def _read_for(parser: Parser, draft: Draft) -> None:
    variable = parser.name()
    parser.expect("=")
    lower = draft.attributes["lowerBoundMap"] = _read_bound(parser, draft, "max")
    parser.expect("to")
    upper = draft.attributes["upperBoundMap"] = _read_bound(parser, draft, "min")
    draft.attributes["step"] = Number(
        parser.sized_integer(I64) if parser.take("step") else 1, INDEX
    )
    carried = read_carried(parser, draft)
    draft.set_segments(len(lower.inputs), len(upper.inputs), len(carried))
    read_body(parser, draft, [(variable, INDEX), *carried], _YIELD)
    parser.attributes(draft)


def _write_for(printer: Printer, op: affine.ForOp) -> str | None:
    variable, *carried = op.body.arguments
    if len(carried) != len(op.inits):
        return None
    text = f" {printer.value(variable)} = {_write_bound(printer, op.lower, 'max')}"
    text += f" to {_write_bound(printer, op.upper, 'min')}" + f" step {op.step}" * (op.step > 1)
    text += write_carried(printer, op, carried, op.inits)
    body = write_body(printer, op.regions[0], _YIELD)
    return f"{text} {body}{printer.attributes(op, *op.INHERENT)}"


def _read_if(parser: Parser, draft: Draft) -> None:
    start, condition = parser.position, parser.attribute()
    if not isinstance(condition, AffineSet):
        raise parser.error("expected an affine set", start)
    draft.attributes["condition"] = condition
    _read_operands(parser, draft, condition.sides)
    read_branches(parser, draft, _YIELD)


def _write_if(printer: Printer, op: affine.IfOp) -> str:
    head = f" {op.condition}{_write_operands(printer, op.condition.sides, op.operands)}"
    return f"{head}{write_branches(printer, op, _YIELD)}{printer.attributes(op, 'condition')}"


def _read_map_op(parser: Parser, draft: Draft) -> None:
    draft.attributes["map"], draft.result_types = _read_applied(parser, draft), [INDEX]
    parser.attributes(draft)


def _write_map_op(printer: Printer, op: affine.MapOp) -> str:
    return f" {op.applied[0]}{_write_operands(printer, *op.applied)}{printer.attributes(op, 'map')}"


def _read_access(parser: Parser, draft: Draft) -> None:
    if is_store := draft.name == "affine.store":
        draft.operands.append(parser.operand())
        parser.expect(",")
    draft.operands.append(array := parser.operand())
    inline = _Inline(parser)
    draft.attributes["map"] = inline.map(draft, parser.enclosed("[]", inline.expression))
    parser.attributes(draft)
    parser.expect(":")
    type_ = parser.ranked_memref_type()
    parser.scope.check_type(array, type_)
    draft.result_types = [] if is_store else [type_.element]


def _write_access(printer: Printer, op: affine.AccessOp) -> str:
    map_, operands = op.applied
    names = dict(zip(map_.inputs, map(printer.value, operands), strict=True))

    def name(each: Input) -> str:
        return f"symbol({names[each]})" if each.is_symbol else names[each]

    indices = ", ".join(spelled(result, name) for result in map_.results)
    given = printer.values(op.operands[: 1 + op.is_store])
    return f" {given}[{indices}]{printer.attributes(op, 'map')} : {op.array.type}"


def _read_groups(parser: Parser, draft: Draft, side: str, keyword: str) -> int:
    """`(0, max(%i, 1))`: a bound for each loop. Returns how many."""
    inline = _Inline(parser)

    def group() -> list[Expression]:
        return (
            parser.enclosed("()", inline.expression)
            if parser.take(keyword)
            else [inline.expression()]
        )

    groups = parser.enclosed("()", group)
    draft.attributes[f"{side}BoundsMap"] = inline.map(draft, [e for each in groups for e in each])
    draft.attributes[f"{side}BoundsGroups"] = Opaque(
        f"dense<{[len(each) for each in groups]}>", ShapedType("tensor", f"{len(groups)}x", I32)
    )
    return len(groups)


def _read_parallel(parser: Parser, draft: Draft) -> None:
    variables = parser.enclosed("()", parser.name)
    parser.expect("=")
    counts = {len(variables), _read_groups(parser, draft, "lower", "max")}
    parser.expect("to")
    counts.add(_read_groups(parser, draft, "upper", "min"))
    steps = parser.enclosed("()", parser.integer) if parser.take("step") else [1] * len(variables)
    kinds = parser.enclosed("()", parser.string) if parser.take("reduce") else []
    if counts != {len(steps)} or not set(kinds) <= set(COMBINERS):
        cause = "it needs two bounds and a step for each variable, and reductions that MLIR has"
        raise parser.error(cause, draft.position)
    draft.attributes |= {"steps": (*steps,), "reductions": (*map(COMBINERS.index, kinds),)}
    draft.result_types = parser.arrow_types()
    read_body(parser, draft, [(name, INDEX) for name in variables], _YIELD)
    parser.attributes(draft)


register_syntax("affine.for", Syntax(_read_for, _write_for))
register_syntax("affine.if", Syntax(_read_if, _write_if))
register_syntax("affine.parallel", Syntax(_read_parallel))
register_template(_YIELD, "{attributes} {operands}{types}")
for _name in ("apply", "min", "max"):
    register_syntax(f"affine.{_name}", Syntax(_read_map_op, _write_map_op))
for _name in ("load", "store"):
    register_syntax(f"affine.{_name}", Syntax(_read_access, _write_access))
